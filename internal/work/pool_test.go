package work_test

import (
	"slices"
	"testing"

	"lakecomb/internal/work"
)

func TestLargestFirstRunsEachTaskInTheOrderOfCost(t *testing.T) {
	costs := []int64{3, 9, 0, 9, 5}
	var order []int
	err := work.NewPool(1).LargestFirst(t.Context(), len(costs), func(i int) int64 { return costs[i] }, func(i int) error {
		order = append(order, i)
		return nil
	})
	if err != nil || !slices.Equal(order, []int{1, 3, 4, 0, 2}) {
		t.Error(order, err)
	}
}
