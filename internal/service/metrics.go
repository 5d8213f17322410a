package service

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"lakecomb/internal/text"
)

type metrics struct {
	registry                     *prometheus.Registry
	runs, seconds                *prometheus.CounterVec
	read, written, deleted, laps prometheus.Counter
	lastRound                    prometheus.Gauge
}

func newMetrics(s *Service) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		tableMetrics{s},
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: "lakecomb_" + name + "_total", Help: help}
	}
	return &metrics{
		registry: registry,
		runs:     with.NewCounterVec(counter("runs", "Runs that have ended."), []string{"command", "outcome"}),
		seconds:  with.NewCounterVec(counter("run_seconds", "Time spent in runs."), []string{"command"}),
		read:     with.NewCounter(counter("read_bytes", "Bytes of the files that were replaced.")),
		written:  with.NewCounter(counter("written_bytes", "Bytes of the files that replaced them.")),
		deleted:  with.NewCounter(counter("deleted_bytes", "Bytes that expire and orphans deleted.")),
		laps:     with.NewCounter(counter("rounds", "Looks at every table.")),
		lastRound: with.NewGauge(
			prometheus.GaugeOpts{Name: "lakecomb_last_round_timestamp_seconds", Help: "When the last round ended."},
		),
	}
}

func (m *metrics) count(run Run) {
	m.runs.WithLabelValues(run.Command, run.Outcome).Inc()
	m.seconds.WithLabelValues(run.Command).Add(run.Seconds)
	m.read.Add(float64(run.BytesRead))
	m.written.Add(float64(run.BytesWritten))
	m.deleted.Add(float64(run.BytesDeleted))
}

func (m *metrics) endRound() {
	m.laps.Inc()
	m.lastRound.SetToCurrentTime()
}

// tableMetrics reads the tables when it is asked, so that one which is dropped leaves no series behind.
// A figure that is not known has no series either.
type tableMetrics struct{ service *Service }

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("lakecomb_"+name, help, labels, nil)
}

var (
	tablesByClass  = gauge("tables", "Tables in each class of states.", "state")
	tableState     = gauge("table_state", "1 for the state that the table is in.", "table", "state")
	lastSuccessAge = gauge("table_last_success_age_seconds", "Time since it had no job due, or all due jobs had run.", "table")
	failures       = gauge("table_failures", "Failures in a row.", "table")
	files          = gauge("table_files", "Live data files.", "table")
	smallFiles     = gauge("table_small_files", "Live data files that are small.", "table")
	liveBytes      = gauge("table_bytes", "Bytes of the live data files.", "table")
	pendingBytes   = gauge("table_pending_bytes", "Bytes that wait for a run.", "table")
	sortedRuns     = gauge("table_sorted_runs", "The most sorted runs in one bucket of a primary-key table.", "table")
	logBytes       = gauge("table_log_bytes", "Bytes of the log files of a merge-on-read table.", "table")
	unmatchedRules = gauge("unmatched_rules", "Rules of the policy that match no table.", "protects")
	listingFailed  = gauge("listing_failed", "1 if the last round could not list the tables.")
	reloadFailed   = gauge("reload_failed", "1 if the policy could not be reloaded, and an older one holds.")
)

func (tableMetrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		tablesByClass, tableState, lastSuccessAge, failures, files, smallFiles, liveBytes, pendingBytes, sortedRuns, logBytes,
		unmatchedRules, listingFailed, reloadFailed,
	} {
		out <- desc
	}
}

// gauges takes the values of one scrape.
type gauges chan<- prometheus.Metric

func (out gauges) set(desc *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (m tableMetrics) Collect(channel chan<- prometheus.Metric) {
	out := gauges(channel)
	classes := map[string]float64{}
	for _, kind := range states {
		classes[kind.class] = 0
	}
	for _, t := range m.service.state() {
		classes[t.Class]++
		out.setTable(t)
	}
	for class, count := range classes {
		out.set(tablesByClass, count, class)
	}
	troubles := m.service.troubles()
	rules := map[bool]float64{}
	for _, rule := range troubles.unmatched {
		rules[rule.Protects]++
	}
	out.set(unmatchedRules, rules[true], "true")
	out.set(unmatchedRules, rules[false], "false")
	out.set(listingFailed, oneIfSet(troubles.listing))
	out.set(reloadFailed, oneIfSet(troubles.reload))
}

// setTable counts the age of a table that has had no success from when it was found, so that it too raises an alert.
func (out gauges) setTable(t Table) {
	name := text.Printable(t.Name)
	out.set(tableState, 1, name, t.State)
	out.set(failures, float64(t.Failures), name)
	if t.State != stateSkipped {
		out.set(lastSuccessAge, time.Since(cmp.Or(t.LastSuccess, t.found)).Seconds(), name)
	}
	if t.Totals == nil {
		return
	}
	out.set(files, float64(t.Files), name)
	out.set(smallFiles, float64(t.SmallFiles), name)
	out.set(liveBytes, float64(t.Bytes), name)
	out.set(pendingBytes, float64(t.PendingBytes), name)
	if t.SortedRuns > 0 {
		out.set(sortedRuns, float64(t.SortedRuns), name)
	}
	if t.hasLogs {
		out.set(logBytes, float64(t.LogBytes), name)
	}
}

func oneIfSet(err error) float64 {
	if err != nil {
		return 1
	}
	return 0
}
