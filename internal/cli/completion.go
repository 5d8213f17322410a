package cli

import (
	"github.com/spf13/cobra"

	"lakecomb/internal/table"
)

// completeFlags tells shells the words that flags take, and gives the library's own commands examples.
func completeFlags(root *cobra.Command) {
	words := map[string][]string{
		"layout": table.Layouts().Words, "order": table.Orders().Words, "lock": table.Locks().Words, "format": {"paimon", "hudi"},
	}
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		for flag, choices := range words {
			// It fails only for a command without the flag.
			_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
		if command.Name() == "completion" {
			command.Example = "  source <(lakecomb completion bash)"
		}
	}
}
