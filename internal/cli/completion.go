package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// completeFlags tells shells the words that flags take, and gives the library's own commands examples.
func completeFlags(root *cobra.Command) {
	words := map[string]string{
		"layout": "auto pack stitch sort zorder hilbert kd", "order": "auto bucket partition tiled",
		"lock": "none storage filesystem", "format": "paimon hudi",
	}
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		for flag, choices := range words {
			// It fails only for a command without the flag.
			_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(strings.Fields(choices), cobra.ShellCompDirectiveNoFileComp))
		}
		if command.Name() == "completion" {
			command.Example = "  source <(lakecomb completion bash)"
		}
	}
}
