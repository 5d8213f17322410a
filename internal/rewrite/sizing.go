package rewrite

import (
	"context"
	"math"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/layout"
	"lakecomb/internal/parquet"
	"lakecomb/internal/table"
)

const (
	// tolerance is how far a file may be from the target size. A group's last file may be smaller.
	tolerance = 0.25
	// evenTolerance is how far from the target a plan may aim, to give all files one size.
	evenTolerance = 0.12
	// maxAttempts bounds the rewrites of a group whose sizes cannot be met, as when one row is
	// larger than the target.
	maxAttempts = 6
	// maxTrialRows is enough rows to show how they compress.
	maxTrialRows = 1 << 17
)

// writeSized writes the rows as files of about the target size.
//
// How well rows compress depends on their order, so it is known only once they are encoded. A trial
// on a few stretches gives the first cut, which nearly always holds. If sizes vary along the layout
// and a file misses, each file's true size corrects its rows' weights, and the group is cut anew.
func (j *Job) writeSized(ctx context.Context, slot table.Slot, input *loaded, order layout.Order, report func(float64)) ([]table.NewFile, error) {
	shape := layout.Shape{GroupRows: j.groupRows(input), PageRows: parquet.PageRows}
	total, target, err := j.estimate(ctx, input, order, shape.GroupRows)
	if err != nil {
		return nil, err
	}
	shape.Files = shares(total, target, float64(input.Rows))
	for attempt := 1; ; attempt++ {
		files, err := order.Cut(ctx, shape)
		if err != nil {
			return nil, err
		}
		written, err := j.writeFiles(ctx, slot, input, files, report)
		if err != nil || attempt == maxAttempts || WellSized(written, target) {
			return written, err
		}
		for _, file := range written {
			if err := j.Store.Remove(ctx, file.Path); err != nil {
				return nil, err
			}
		}
		if shape.Weights == nil {
			shape.Weights = plainSizes(input.Batch)
		}
		total = reweigh(shape.Weights, files, written)
		shape.Files, report = shares(total, target, total), func(float64) {}
	}
}

// estimate returns the bytes that the rows will take, and the size to aim at. That is the target,
// unless a footer alone would fill half of it.
func (j *Job) estimate(ctx context.Context, input *loaded, order layout.Order, groupRows int) (total, target float64, err error) {
	total, target = input.storedSize, float64(j.TargetFileSize)
	if total <= (1-tolerance)*target {
		return total, target, nil
	}
	// A trial is as long as a file, so it is repeated if it shows that files are far from that long.
	for previous, round := 0, 0; round < 4; round++ {
		fileRows := max(1, min(float64(input.Rows), float64(input.Rows)*target/total))
		n := min(int(fileRows), groupRows, maxTrialRows)
		if math.Abs(float64(n-previous)) <= 0.2*float64(n) {
			break
		}
		previous = n
		trials := max(1, min(4, input.Rows/(16*n)))
		var pages, overhead float64
		for trial := range trials {
			rows, err := order.Neighbours(ctx, n, (float64(trial)+0.5)/float64(trials))
			if err != nil {
				return 0, 0, err
			}
			p, o, err := j.measure(ctx, input, rows)
			if err != nil {
				return 0, 0, err
			}
			pages, overhead = pages+p/float64(trials), o
		}
		target = max(float64(j.TargetFileSize), 2*overhead)
		total = pages * float64(input.Rows) / float64(n) * target / (target - overhead)
	}
	return total, target, nil
}

// shares divides a weight among the files that total bytes make.
func shares(total, target, weight float64) []float64 {
	n := max(1, math.Round(total/target))
	if size := total / n; math.Abs(size-target) <= evenTolerance*target {
		return slices.Repeat([]float64{weight / n}, int(n))
	}
	full := math.Floor(total / target)
	return append(slices.Repeat([]float64{weight * target / total}, int(full)), weight*(1-full*target/total))
}

// WellSized reports whether the files of a group are as near to the target size as they are meant to be.
func WellSized(files []table.NewFile, target float64) bool {
	for i, file := range files {
		size := float64(file.Size)
		if size > (1+tolerance)*target && file.Rows > 1 || size < (1-tolerance)*target && i < len(files)-1 {
			return false
		}
	}
	return true
}

// plainSizes returns roughly each row's size before compression.
func plainSizes(batch *column.Batch) []float32 {
	sizes := make([]float32, batch.Rows)
	for _, v := range batch.Vectors {
		long, row := v.Type.InBytes() && v.Dict == nil, -1
		for slot := range v.Words.Len() {
			if v.Rep == nil || v.Rep[slot] == 0 {
				row++
			}
			switch {
			case v.IsNull(slot):
				sizes[row] += 0.1
			case long:
				sizes[row] += float32(4 + v.Len(v.Words.At(slot)))
			default:
				sizes[row] += 4
			}
		}
	}
	return sizes
}

// reweigh scales the weights of each file's rows so that they add up to its size. It returns their sum.
func reweigh(weights []float32, files []layout.File, written []table.NewFile) (total float64) {
	for i, file := range files {
		rows := slices.Concat(file...)
		var sum float64
		for _, row := range rows {
			sum += float64(weights[row])
		}
		for _, row := range rows {
			weights[row] *= float32(float64(written[i].Size) / sum)
		}
		total += float64(written[i].Size)
	}
	return total
}
