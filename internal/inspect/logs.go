package inspect

import (
	"context"
	"fmt"
	"slices"

	"lakecomb/internal/compact"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// adviseLogs advises the compaction that a merge-on-read table is due for, with those that are already scheduled.
func (in *inspector) adviseLogs(context.Context) error {
	if !in.settings.HasLogs || in.report.LogFiles == 0 {
		return nil
	}
	p, err := compact.ResolveLogs(in.version, compact.Options{})
	var files []table.DataFile
	if err == nil {
		files, err = dueLogs(p)
	}
	if isRefusal(err) {
		in.notice("compact cannot merge the log files: " + err.Error())
		return nil
	}
	if err != nil || len(files) == 0 {
		return err
	}
	logs := 0
	for _, file := range files {
		logs += len(file.Logs.All())
		in.report.ExpectedGain += compact.LogGain(file)
	}
	gain := fmt.Sprintf("it merges %s into %s", text.Count(logs, "log file"), text.Count(len(files), "base file"))
	in.report.Advice = slices.Insert(in.report.Advice, 0, Advice{Job: "compact", Bytes: table.TotalSize(files), Gain: gain})
	return nil
}

func dueLogs(p *compact.LogPlan) ([]table.DataFile, error) {
	groups, err := p.Choose(new(compact.Result))
	files := slices.Concat(groups...)
	for _, stored := range p.Pending() {
		files = append(files, slices.Concat(stored.Groups...)...)
	}
	return files, err
}
