package manual

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// ManPages gives a page for each command, by file name.
func ManPages(root *cobra.Command, version string, date time.Time) map[string]string {
	pages := map[string]string{}
	for _, cmd := range Commands(root) {
		pages[slug(cmd)+".1"] = manPage(cmd, version, date)
	}
	return pages
}

func manPage(cmd *cobra.Command, version string, date time.Time) string {
	var out strings.Builder
	// Without .nh and .ad, a flag or a path would be hyphenated at the margin.
	fmt.Fprintf(&out, ".TH %s 1 %s \"%s %s\"\n.nh\n.ad l\n", roff(strings.ToUpper(slug(cmd))), date.Format(time.DateOnly),
		cmd.Root().Name(), version)
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&out, ".SH %s\n%s\n", title, strings.TrimSuffix(body, "\n"))
		}
	}
	section("NAME", roff(slug(cmd)+" - "+cmd.Short))
	section("SYNOPSIS", roff(cmd.UseLine()))
	section("DESCRIPTION", paragraphs(cmd.Long))
	var commands []option
	for _, child := range children(cmd) {
		commands = append(commands, option{slug(child) + "(1)", child.Short})
	}
	section("COMMANDS", tagged(commands))
	section("OPTIONS", tagged(options(cmd.LocalFlags())))
	section("GLOBAL OPTIONS", tagged(options(cmd.InheritedFlags())))
	if cmd.Example != "" {
		section("EXAMPLES", verbatim(examples(cmd)))
	}
	if cmd.HasParent() {
		section("SEE ALSO", ".BR "+roff(slug(cmd.Parent()))+" (1)")
	}
	return out.String()
}

// paragraphs formats text as roff paragraphs. Indented ones are kept verbatim.
func paragraphs(text string) string {
	var parts []string
	for part := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		if strings.TrimLeft(part, " \t") != part {
			parts = append(parts, verbatim(part))
		} else {
			parts = append(parts, roff(part))
		}
	}
	return strings.Join(parts, "\n.PP\n")
}

func verbatim(text string) string { return ".nf\n" + roff(text) + "\n.fi" }

func tagged(list []option) string {
	var out strings.Builder
	for _, o := range list {
		fmt.Fprintf(&out, ".TP\n\\fB%s\\fR\n%s\n", roff(o.form), roff(o.meaning))
	}
	return out.String()
}

// roff escapes text, so that no line is read as a roff request and punctuation stays ASCII that can be pasted.
func roff(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, ".") {
			out.WriteString(`\&`)
		}
		for _, r := range line {
			if escape, special := roffEscapes[r]; special {
				out.WriteString(escape)
			} else if r > '~' {
				fmt.Fprintf(&out, `\[u%04X]`, r)
			} else {
				out.WriteRune(r)
			}
		}
	}
	return out.String()
}

var roffEscapes = map[rune]string{'\\': `\e`, '-': `\-`, '\'': `\(aq`, '`': `\(ga`, '~': `\(ti`, '^': `\(ha`}
