package orc

import (
	"errors"
	"fmt"
	"sync"

	"lakecomb/internal/storage"
)

// stripe is what the tail says of one.
type stripe struct {
	rows int64
	// body is its streams.
	body, footerSpan storage.Span
	// stats has a field for each column, or none.
	stats message

	mu     sync.Mutex
	footer *stripeFooter
}

// statsOf returns the statistics of a column, which are empty if there are none.
func (s *stripe) statsOf(n *node) message {
	if s.stats == nil {
		return nil
	}
	stats, _ := parse(s.stats[n.id].bytes)
	return stats
}

// The encodings of a column.
const (
	directV1 = iota
	dictionaryV1
	directV2
	dictionaryV2
)

type streamID struct {
	column int
	kind   streamKind
}

// stripeFooter says where the streams of a stripe lie, and how they are encoded.
type stripeFooter struct {
	streams   map[streamID]storage.Span
	encodings []message
	// zone is the writer's, or empty.
	zone string
}

func (s *stripeFooter) coded(n *node) bool {
	kind := s.encodings[n.id].count(encodingKind)
	return kind == dictionaryV1 || kind == dictionaryV2
}

func (s *stripeFooter) integerRuns(n *node) runKind {
	if s.encodings[n.id].count(encodingKind) < directV2 {
		return integerRunsV1
	}
	return integerRunsV2
}

// footerOf reads a stripe's footer when it is first needed.
func (f *File) footerOf(group int) (_ *stripeFooter, err error) {
	s := f.stripes[group]
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.footer == nil {
		s.footer, err = f.readStripeFooter(s)
	}
	return s.footer, err
}

func (f *File) readStripeFooter(s *stripe) (*stripeFooter, error) {
	m, err := f.readMessage(s.footerSpan)
	if err != nil {
		return nil, err
	}
	footer := &stripeFooter{streams: map[streamID]storage.Span{}, zone: string(m.bytes(stripeFooterZone))}
	if footer.encodings, err = m.list(stripeFooterEncodings); err != nil {
		return nil, err
	}
	if len(footer.encodings) != f.columns {
		return nil, fmt.Errorf("a stripe has %d columns, and the file %d", len(footer.encodings), f.columns)
	}
	for _, encoding := range footer.encodings {
		if encoding.count(encodingKind) > dictionaryV2 {
			return nil, errors.New("a column has an unknown encoding")
		}
	}
	listed, err := m.list(stripeFooterStreams)
	if err != nil {
		return nil, err
	}
	at := s.body.Offset
	for _, item := range listed {
		id := streamID{int(item.count(streamColumn)), streamKind(item.count(streamKindField))}
		footer.streams[id] = storage.Span{Offset: at, Length: item.count(streamLength)}
		at += item.count(streamLength)
		if at > s.footerSpan.Offset {
			return nil, errors.New("a stream lies outside its stripe")
		}
	}
	return footer, nil
}

// stride is an entry of a column's row index.
type stride struct {
	// positions say where the stride starts in each stream of the column, one stream after another.
	positions []int64
	// values and bytes count its values that are not null, and the length of those that are strings.
	values, bytes int64
}

// readRowIndex returns nothing if the stripe has no index of the column.
func (f *File) readRowIndex(group int, footer *stripeFooter, n *node) ([]stride, error) {
	index, err := f.readMessage(footer.streams[streamID{n.id, rowIndexStream}])
	if err != nil {
		return nil, err
	}
	entries, err := index.list(listItems)
	if err != nil || f.stride == 0 || int64(len(entries)) != (f.RowsIn(group)+f.stride-1)/f.stride {
		return nil, err
	}
	strides := make([]stride, len(entries))
	for i, entry := range entries {
		if strides[i].positions, err = entry.counts(entryPositions); err != nil {
			return nil, err
		}
		strides[i].values, strides[i].bytes = sizesIn(entry.inner(entryStatistics))
	}
	return strides, nil
}

// sizesIn returns what statistics say of the number of values, and of the length of all their strings.
func sizesIn(stats message) (values, bytes int64) {
	bytes = max(stats.inner(statsString).signed(boundsSum), stats.inner(statsBinary).signed(binarySum))
	return min(stats.count(statsValues), maxValues), min(max(bytes, 0), 1<<40)
}
