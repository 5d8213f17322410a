package optimize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lakecomb/internal/commit"
	"lakecomb/internal/table"
)

// recoverIfRefused undoes what killed jobs left, if a failure is a refusal. The next job would be refused
// too, and meanwhile that would block the table's writers.
func (j *job) recoverIfRefused(ctx context.Context, failure error) error {
	if j.options.DryRun || !errors.Is(failure, table.ErrUnsupported) {
		return failure
	}
	notices, err := commit.Recover(ctx, j.version.Table)
	if err != nil {
		return errors.Join(failure, err)
	}
	if len(notices) > 0 {
		return fmt.Errorf("%w\nThis run %s", failure, strings.Join(notices, ", and "))
	}
	return failure
}

func (j *job) blameWriters(ctx context.Context, failure error) error {
	return commit.BlameWriters(ctx, j.handle, slices.Concat(j.plan.Groups...), failure)
}
