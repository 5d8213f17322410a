package cli

import (
	"lakecomb"
	"lakecomb/internal/flagname"
	"lakecomb/internal/report"
)

// respell gives the messages of a result the flags in place of the library's names for them.
func respell(result any) {
	switch r := result.(type) {
	case *lakecomb.ManifestResult:
		respell(&r.Result)
	case *lakecomb.Result:
		r.Reason = flagname.Respell(r.Reason)
		flagname.RespellAll(r.Notices)
		for i := range r.Skipped {
			r.Skipped[i].Reason = flagname.Respell(r.Skipped[i].Reason)
		}
	case *lakecomb.Reclaimed:
		r.Reason = flagname.Respell(r.Reason)
		flagname.RespellAll(r.Notices)
	case *lakecomb.Explanation:
		flagname.RespellAll(r.Notices)
	case *lakecomb.Inspection:
		report.Respell(r)
	}
}
