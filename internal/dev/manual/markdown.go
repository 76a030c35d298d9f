package manual

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Markdown gives an index of the commands, and then a section for each.
func Markdown(root *cobra.Command) string {
	var out strings.Builder
	all := Commands(root)
	for _, group := range root.Groups() {
		fmt.Fprintf(&out, "| %s | Does |\n|---|---|\n", strings.TrimSuffix(group.Title, ":"))
		for _, cmd := range children(root) {
			if cmd.GroupID == group.ID {
				fmt.Fprintf(&out, "| [`%s`](#%s) | %s |\n", cmd.Name(), slug(cmd), markdown(cmd.Short))
			}
		}
		out.WriteString("\n")
	}
	for _, cmd := range all {
		level := "##"
		if cmd.HasParent() && cmd.Parent() != root {
			level = "###"
		}
		// What cobra says of each shell is its own text, and is in the help.
		if cmd.HasParent() && cmd.Parent().Name() == "completion" {
			continue
		}
		fmt.Fprintf(&out, "%s %s\n\n`%s`: %s.\n\n", level, cmd.CommandPath(), strings.TrimSuffix(cmd.UseLine(), " [flags]"),
			markdown(cmd.Short))
		if cmd.Long != "" && cmd.Name() != "completion" {
			out.WriteString(markdown(cmd.Long) + "\n\n")
		}
		if flags := options(cmd.LocalFlags()); len(flags) > 0 {
			out.WriteString("| Flag | Meaning |\n|---|---|\n")
			for _, o := range flags {
				fmt.Fprintf(&out, "| `%s` | %s |\n", strings.ReplaceAll(o.form, "|", `\|`), markdown(o.meaning))
			}
			out.WriteString("\n")
		}
		// A command that only holds others has the example of the first.
		if cmd.Example != "" && !strings.HasSuffix(cmd.Use, " COMMAND") {
			out.WriteString("```sh\n" + examples(cmd) + "\n```\n\n")
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

var markdown = strings.NewReplacer(`\`, `\\`, "<", `\<`, "|", `\|`, "*", `\*`, "$", `\$`).Replace
