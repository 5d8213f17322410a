package plan

import (
	"cmp"
	"math"
	"slices"

	"lakecomb/internal/summary"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// limit keeps the groups, and the leading part of a group, that the run's limits allow.
func (p *Plan) limit(policy Policy) {
	groups := p.Groups
	left := policy.MaxBytes
	p.Groups = nil
	for _, group := range groups {
		if policy.MaxGroups > 0 && len(p.Groups) == policy.MaxGroups {
			p.skip(group, summary.Limit, "beyond the limit of %s", text.Count(policy.MaxGroups, "group"))
			continue
		}
		kept := group
		if policy.MaxBytes > 0 && group.Size() > left {
			kept = policy.lead(group, left)
			p.skip(group[len(kept):], summary.Limit, "beyond the limit of %s", text.FormatSize(policy.MaxBytes))
		}
		if len(kept) > 0 {
			p.Groups = append(p.Groups, kept)
			left -= kept.Size()
		}
	}
}

// lead returns the first files of a group that come to at most size, if they are worth a rewrite alone.
func (policy Policy) lead(group Group, size int64) Group {
	kept := fill(group, max(1, size), func(file table.DataFile) int64 { return file.Size + file.Logs.Size() })[0]
	if kept.Size() > size {
		return nil
	}
	if !policy.Incremental || policy.Full {
		if policy.settled(kept) || !policy.worthwhile(kept, 2) {
			return nil
		}
		return kept
	}
	// A merge of runs pays only as a whole.
	for len(kept) > 0 && !policy.isNew(kept[len(kept)-1]) && !policy.small(kept[len(kept)-1]) {
		kept = kept[:len(kept)-1]
	}
	if !slices.ContainsFunc(kept, policy.isNew) && policy.compact(kept) {
		return nil
	}
	return kept
}

// rankByGain puts first the groups that save a query the most for each byte that is rewritten.
func (p *Plan) rankByGain(policy Policy) {
	var total int64
	for _, group := range p.Groups {
		total += group.Size()
	}
	if len(p.Groups) < 2 || total <= policy.MaxBytes && (policy.MaxGroups == 0 || len(p.Groups) <= policy.MaxGroups) {
		return
	}
	gains := map[string]float64{}
	for _, group := range p.Groups {
		gains[group[0].Path] = policy.gain(group)
		if len(policy.Columns) > 0 {
			p.Unmeasured = append(p.Unmeasured, group...)
		}
	}
	slices.SortStableFunc(p.Groups, func(a, b Group) int { return cmp.Compare(gains[b[0].Path], gains[a[0].Path]) })
}

// Gain returns the bytes that a narrow query on each slot no longer reads once the plan has run.
func (p *Plan) Gain(policy Policy) (bytes int64) {
	for _, group := range p.Groups {
		bytes += int64(max(0, policy.gain(group)) * float64(group.Size()))
	}
	return bytes
}

// gain returns the bytes that a narrow query no longer reads, as a share of the group's.
func (policy Policy) gain(group Group) float64 {
	size := float64(max(1, group.Size()))
	target := float64(max(1, policy.TargetFileSize))
	files := math.Ceil(size / target)
	// Spark counts opening a file as reading 4 MiB, beside files of some 128 MiB.
	gain := min(4<<20, target/32) * (float64(len(group)) - files) / size
	if len(policy.Columns) > 0 {
		gain += max(0, policy.measuredShare(group)-policy.bestShare(files))
	}
	return gain
}
