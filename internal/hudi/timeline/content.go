package timeline

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"lakecomb/internal/storage"
)

// decode reads the one record of an instant's file, which is an Avro container or JSON. A pending
// state may have an empty file, or none, and then there is nothing to find.
func (t *Timeline) decode(ctx context.Context, instant *Instant, state State, into any) (found bool, err error) {
	name := instant.Files[state]
	if name == "" {
		return false, nil
	}
	data, err := storage.ReadFile(ctx, t.Store, name)
	switch {
	case err != nil || len(data) == 0 && state != Completed:
		return false, err
	case len(data) == 0:
		err = errors.New("it is empty")
	case bytes.HasPrefix(data, []byte("Obj\x01")):
		err = decodeContainer(data, into)
	default:
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return false, fmt.Errorf("%s: damaged timeline file: %w", name, err)
	}
	return true, nil
}

func decodeContainer(data []byte, into any) error {
	reader, err := ocf.NewReader(bytes.NewReader(data), ocf.WithDecodeOpts(avro.SkipUnknown()),
		ocf.WithMaxBlockBytes(int64(len(data))), ocf.WithMaxDecompressedBlockBytes(storage.MaxWholeFile))
	if err != nil {
		return err
	}
	defer reader.Close()
	return reader.Decode(into)
}

func encodeContainer(schema string, record any) ([]byte, error) {
	codec, err := avro.Parse(schema)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, codec, ocf.WithSchema(schema))
	if err != nil {
		return nil, err
	}
	err = errors.Join(w.Encode(record), w.Close())
	return out.Bytes(), err
}

// Cleaned is what a clean removed.
type Cleaned struct {
	// EarliestKept is the oldest commit that can still be read. Some policies do not state one.
	EarliestKept string `avro:"earliestCommitToRetain"`
	Files        int    `avro:"totalFilesDeleted"`
}

// Cleaned reads a completed clean.
func (t *Timeline) Cleaned(ctx context.Context, instant *Instant) (cleaned Cleaned, err error) {
	_, err = t.decode(ctx, instant, Completed, &cleaned)
	return cleaned, err
}
