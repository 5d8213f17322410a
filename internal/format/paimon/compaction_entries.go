package paimon

import (
	"context"
	"path"
	"time"

	"lakecomb/internal/format/paimon/binrow"
	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/table"
)

// keyStatsLength is how many characters of a key's bounds Paimon keeps, whatever the options say.
const keyStatsLength = 128

// writeManifests writes those of the data files and of the changelog.
func (c *compactionCommit) writeManifests(ctx context.Context, live map[string]partitionEntries) (*content, error) {
	made := &content{identifier: c.config.keyed.identifierOf(c.change)}
	var delta, changelog []*manifest.Entry
	now := wallClock(time.Now())
	for i, replacement := range c.change {
		old, err := oldEntries(replacement, live[c.buckets[i].partition][c.buckets[i].bucket])
		if err != nil {
			return nil, err
		}
		delta = append(delta, old...)
		for _, file := range replacement.Written() {
			e, err := c.newEntry(file, replacement.Compacted.Buckets == 0, now)
			if err != nil {
				return nil, err
			}
			if file.Records.Changelog {
				changelog = append(changelog, e)
				made.changelogRecords += e.Rows
			} else {
				delta = append(delta, e)
			}
		}
	}
	for _, e := range delta {
		if e.Kind == manifest.Add {
			made.addedRecords += e.Rows
		} else {
			made.addedRecords -= e.Rows
		}
	}
	var err error
	if made.delta, err = c.manifests.writeManifests(ctx, c.files, delta); err != nil || len(changelog) == 0 {
		return made, err
	}
	made.changelog, err = c.manifests.writeManifests(ctx, c.files, changelog)
	return made, err
}

// oldEntries returns a DELETE for each removed file, and then an ADD for each of those that only change level.
func oldEntries(replacement table.Replacement, live []*manifest.Entry) (entries []*manifest.Entry, err error) {
	byName := map[string]*manifest.Entry{}
	for _, e := range live {
		byName[string(e.Name)] = e
	}
	for _, file := range replacement.Removed {
		e, err := byName[path.Base(file.Path)].Deletion()
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	for _, file := range replacement.Compacted.Moved {
		e, err := byName[path.Base(file.Path)].AtLevel(int64(replacement.Compacted.Level))
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (c *compactionCommit) newEntry(file table.NewFile, compacted bool, now int64) (*manifest.Entry, error) {
	k := c.config.keyed
	bucket, err := bucketOf(file.Records.Slot)
	if err != nil {
		return nil, err
	}
	key := k.KeySchema()
	keyStats := make([]table.Stats, len(key))
	for i, column := range k.Key {
		keyStats[i] = statsMode{true, keyStatsLength}.limitedFor(key[i].Type).apply(key[i].Type, file.Stats[column])
	}
	sequences := file.Stats[k.SequenceColumn()]
	entry := manifest.NewFile{
		Partition: []byte(bucket.partition), Bucket: bucket.bucket, TotalBuckets: bucket.totalBuckets,
		Name: path.Base(file.Path), Size: file.Size, Rows: file.Rows, SchemaID: c.schema.ID, Created: now, Compacted: compacted,
		Level: int64(file.Records.Level), MinSequence: sequences.Min.Int, MaxSequence: sequences.Max.Int,
		Keys: &manifest.Keys{
			Min: binrow.Encode(key, file.Records.First), Max: binrow.Encode(key, file.Records.Last),
			Stats: manifest.EncodeStats(key, keyStats), Deletes: file.Records.Retractions,
		},
	}
	entry.ExternalPath = externalPathOf(file.Path)
	c.indexes[file.Path].addTo(&entry)
	modes := k.kindOf(file.Records.RecordFile).statsModes
	entry.Stats, entry.StatsColumns = valueStats(c.schema.columns, modes, c.config.denseStats, file.Stats)
	return entry.Entry()
}
