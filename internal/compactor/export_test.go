package compactor

import "lakecomb/internal/merge"

func (c *Compactor) Tamper(change func(*merge.Result)) { c.tamper = change }
