package flagname

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"testing"
)

func TestRespell(t *testing.T) {
	got := Respell("add OpenOptions.CatalogOptions=warehouse=LOCATION to OpenOptions.Catalog, or use OpenOptions.Lock=none")
	if want := "add --catalog-option warehouse=LOCATION to --catalog, or use --lock none"; got != want {
		t.Error(got)
	}
}

func TestTheLibrarysMessagesNameOnlyOptionsThatHaveAFlag(t *testing.T) {
	spellsFlags := regexp.MustCompile(`/(cli|report|service|policy|nextstep|flagname|fixture)/|_test\.go$`)
	flag, option := regexp.MustCompile(`--[a-z]`), regexp.MustCompile(`[a-z]Options\.[A-Z]`)
	named := 0
	err := filepath.WalkDir("..", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".go" || spellsFlags.MatchString(name) {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok {
				named += len(option.FindAllString(literal.Value, -1))
				if flag.MatchString(literal.Value) || option.MatchString(Respell(literal.Value)) {
					t.Errorf("%s: %s", name, literal.Value)
				}
			}
		}
		return nil
	})
	if err != nil || named == 0 {
		t.Errorf("%d options are named: %v", named, err)
	}
}
