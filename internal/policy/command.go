package policy

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"lakecomb/internal/text"
)

// Command returns a job of the policy for a shell, in any folder. The table is its absolute location, or its name in the
// policy's catalog. A variable stands for whatever may be a credential.
func (p *Policy) Command(job, table string, more ...string) string {
	c := command{"lakecomb", job, text.ShellWord(table)}
	o := p.Optimize
	switch job {
	case "optimize":
		c = append(c, "--gradual")
		c.add("--by", strings.Join(o.By, ","))
		c.add("--layout", string(o.Layout))
		c.addSize("--small-file-size", o.SmallFileSize)
		fallthrough
	case "compact":
		c.addSize("--target-file-size", o.TargetFileSize)
		c.addSize("--max-group-size", o.MaxGroupSize)
		c.addSize("--max-bytes", o.MaxBytes)
		c.add("--where", o.Where)
		c.addAge("--idle", o.Idle)
		if o.OldestFirst {
			c = append(c, "--oldest-first")
		}
	case "manifests":
		c.add("--order", string(p.Order))
	}
	c = append(c, more...)
	c.addOpening(p)
	return strings.Join(c, " ")
}

type command []string

func (c *command) add(flag, value string) {
	if value != "" {
		*c = append(*c, flag, text.ShellWord(value))
	}
}

// addSize is exact, since files remember the sizes that they were made for.
func (c *command) addSize(flag string, size int64) {
	if size == 0 {
		return
	}
	unit := 0
	for ; size%1024 == 0 && unit < 4; unit++ {
		size /= 1024
	}
	c.add(flag, strconv.FormatInt(size, 10)+[]string{"", "KB", "MB", "GB", "TB"}[unit])
}

func (c *command) addAge(flag string, age time.Duration) {
	if age > 0 {
		c.add(flag, strconv.FormatInt(int64(max(1, age/time.Second)), 10)+"s")
	}
}

var notAlphanumeric = regexp.MustCompile(`[^A-Z0-9]`)

func (c *command) addOpening(p *Policy) {
	o := p.Open
	if strings.ContainsAny(o.Catalog, "@?;") {
		*c = append(*c, `--catalog "$CATALOG"`)
	} else {
		c.add("--catalog", o.Catalog)
	}
	for _, key := range slices.Sorted(maps.Keys(o.CatalogOptions)) {
		if key == "warehouse" || key == "catalog-key" || key == "token.provider" {
			c.add("--catalog-option", key+"="+o.CatalogOptions[key])
		} else {
			variable := "CATALOG_" + notAlphanumeric.ReplaceAllString(strings.ToUpper(key), "_")
			*c = append(*c, "--catalog-option", text.ShellWord(key+"=")+`"$`+variable+`"`)
		}
	}
	c.add("--branch", o.Branch)
	c.add("--lock", string(o.Lock))
	for _, file := range p.PropsFiles {
		c.add("--props", file)
	}
	for _, key := range slices.Sorted(maps.Keys(o.Options)) {
		c.add("-o", key+"="+o.Options[key])
	}
}
