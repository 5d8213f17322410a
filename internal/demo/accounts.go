package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"lakecomb/internal/ingest"
	"lakecomb/internal/table"
)

var accounts = table.Definition{
	Schema: table.Schema{
		{ID: 0, Name: "account", Type: table.Type{Kind: table.Int64}, Required: true},
		{ID: 1, Name: "balance", Type: table.Type{Kind: table.Decimal, Precision: 12, Scale: 2}},
		{ID: 2, Name: "updated", Type: table.Type{Kind: table.Timestamp, Precision: 6}},
		{ID: 3, Name: "branch", Type: table.Type{Kind: table.String}},
	},
	PrimaryKey: []int{0},
	Buckets:    2,
	Options:    map[string]string{"write-only": "true"},
}

// WriteAccounts makes a table with a primary key. The first commit opens so many accounts, and each later one
// updates about a tenth of them and closes a few. It returns the last version.
func WriteAccounts(ctx context.Context, location, format string, count, commits int) (version string, err error) {
	writer, err := ingest.CreateKeyed(ctx, location, format, accounts)
	if err != nil {
		return "", err
	}
	random := rand.New(rand.NewPCG(2026, 2))
	for commit := range commits {
		var records []ingest.Record
		for account := range count {
			record := ingest.Record{Kind: table.Insert}
			switch chance := random.IntN(1000); {
			case commit == 0:
			case chance < 2:
				record.Kind = table.Delete
			case chance >= 100:
				continue
			}
			record.Row = []table.Value{
				{Int: int64(account)},
				{Int: random.Int64N(1_000_000)},
				{Int: time.Date(2026, 1, 1, 0, commit, random.IntN(60), 0, time.UTC).UnixMicro()},
				{Bytes: fmt.Appendf(nil, "branch-%02d", account%40)},
			}
			records = append(records, record)
		}
		if version, err = writer.Commit(ctx, records); err != nil {
			return "", err
		}
	}
	return version, nil
}
