package service

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"lakecomb"
	"lakecomb/internal/policy"
	"lakecomb/internal/table"
)

// open opens a table as a policy says. If that names a catalog, the table must be the same one there.
func (s *Service) open(ctx context.Context, subject policy.Subject, options lakecomb.OpenOptions) (*lakecomb.Table, error) {
	base := s.currentConfig().Base.Open
	if options.Catalog == base.Catalog && maps.Equal(options.CatalogOptions, base.CatalogOptions) {
		return s.warehouse.Open(ctx, subject.Name, options)
	}
	if options.Catalog == "" {
		return nil, table.Usagef("the policy gives it catalog-options, but no catalog")
	}
	name := nameInCatalog(subject, base)
	if name == "" {
		return nil, table.Usagef("the policy gives it a catalog, but it has no name there, as it is not in a folder DATABASE.db")
	}
	catalog := s.catalog(options)
	place, err := catalog.Locate(ctx, name)
	if err != nil {
		return nil, err
	}
	if withoutScheme(place.URL) != withoutScheme(subject.Location) {
		return nil, table.Usagef("the policy's catalog has %s at %s, and not at %s", name, place.URL, subject.Location)
	}
	return catalog.Open(ctx, name, options)
}

func nameInCatalog(subject policy.Subject, base lakecomb.OpenOptions) string {
	if base.Catalog != "" {
		return subject.Name
	}
	return subject.Qualified()
}

// withoutScheme lets s3:// and s3a:// name one place.
func withoutScheme(url string) string {
	if _, rest, found := strings.Cut(url, "://"); found {
		return rest
	}
	return url
}

// catalog lets the tables of one catalog share their connections.
func (s *Service) catalog(options lakecomb.OpenOptions) *lakecomb.Warehouse {
	key := fmt.Sprintf("%q %q", options.Catalog, options.CatalogOptions)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.catalogs[key] == nil {
		s.catalogs[key] = lakecomb.NewWarehouse("", options)
	}
	return s.catalogs[key]
}

// command returns a job on a table as its policy has it, for a shell in any folder.
func (t *watched) command(job string, more ...string) string {
	target := strings.TrimPrefix(t.place.URL, "file:")
	if t.policy.Open.Catalog != "" {
		target = nameInCatalog(t.subject(), t.config.Base.Open)
	}
	return t.policy.Command(job, target, more...)
}
