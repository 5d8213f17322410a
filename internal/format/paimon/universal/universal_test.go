package universal_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"lakecomb/internal/fixture"
	"lakecomb/internal/format/paimon/universal"
)

func TestChoices(t *testing.T) {
	for line := range strings.Lines(fixture.ReadText("testdata", "choices.txt")) {
		parts := strings.Split(strings.TrimSpace(line), " | ")
		if len(parts) != 3 {
			continue
		}
		policy := universal.Policy{Trigger: 5, MaxAmplification: 200, SizeRatio: 1}
		if err := json.Unmarshal([]byte(parts[0]), &policy); err != nil {
			t.Fatal(err)
		}
		var runs []universal.Run
		for word := range strings.FieldsSeq(parts[1]) {
			var run universal.Run
			fixture.Must(fmt.Sscanf(word, "%d:%d", &run.Level, &run.Size))
			runs = append(runs, run)
		}
		got := "none"
		if choice := policy.Choose(runs, 5); choice.Runs > 0 {
			got = fmt.Sprint(choice.Runs, " to ", choice.Level)
		}
		if got != parts[2] {
			t.Errorf("%s | %s: got %s, want %s", parts[0], parts[1], got, parts[2])
		}
	}
}
