//go:build unix

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"control-mision/internal/dev/manual"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/frontend/cli"
	"control-mision/internal/rules/mission"
)

var checkout = os.DirFS("../..")

// A docPage is a markdown file of the checkout, split into its fenced blocks and the rest.
type docPage struct {
	name, prose string
	blocks      []docBlock
}

type docBlock struct{ language, text string }

var fenced = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$")

func readPage(t *testing.T, name string) docPage {
	t.Helper()
	data, err := fs.ReadFile(checkout, name)
	testbed.Must(t, err)
	p := docPage{name: name, prose: fenced.ReplaceAllString(string(data), "")}
	for _, match := range fenced.FindAllStringSubmatch(string(data), -1) {
		p.blocks = append(p.blocks, docBlock{match[2], strings.ReplaceAll("\n"+match[3], "\n"+match[1], "\n")[1:]})
	}
	return p
}

const everyPage = "{README.md,{docs,control-mision,agents,skills,hooks}/**/*.md}"

func readPages(t *testing.T, pattern string) (pages []docPage) {
	t.Helper()
	names, err := doublestar.Glob(checkout, pattern)
	if err != nil || len(names) == 0 {
		t.Fatal("no page matches", pattern, err)
	}
	for _, name := range names {
		pages = append(pages, readPage(t, name))
	}
	return pages
}

var (
	// invocation finds mision where a shell, or another program's "--", would run it.
	invocation = regexp.MustCompile(
		`(?m)(?:^[ $]*|\$\(|[|&;] |-- |=\S+ |go run \./cmd/)mision((?: +(?:"[^"\n]*"|'[^'\n]*'|[^\s"'|&;<>()#])+)*)`)
	shellWords  = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	codeSpan    = regexp.MustCompile("`([^`]+)`")
	placeholder = regexp.MustCompile(`<[\pL-]+>`)
	plainWord   = regexp.MustCompile(`^[a-z-]+$`)
)

// checkCommandLine checks a command line against the program's commands. Unless whole is set, the line may be only the
// start of a command, as in a sentence.
func checkCommandLine(line string, whole bool) error {
	args := shellWords.FindAllString(line, -1)
	for i, arg := range args {
		args[i] = strings.Trim(arg, `"'`)
	}
	root := manual.Commands(new(cli.App).Command())[0]
	cmd, rest, err := root.Find(args)
	if err != nil && (whole || slices.ContainsFunc(args[:1], plainWord.MatchString)) {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if strings.HasSuffix(cmd.Use, " COMMAND") && len(rest) > 0 && plainWord.MatchString(rest[0]) && rest[0][0] != '-' {
		return fmt.Errorf("%s has no command %q", cmd.CommandPath(), rest[0])
	}
	if whole {
		return errors.Join(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags())
	}
	for _, word := range rest {
		if name, ok := strings.CutPrefix(word, "--"); ok && plainWord.MatchString(name) && cmd.Flag(name) == nil {
			return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), word)
		}
	}
	return nil
}

func TestTheDocsNameOnlyRealCommands(t *testing.T) {
	t.Parallel()
	var inBlocks, inProse int
	for _, p := range readPages(t, everyPage) {
		check := func(text string, whole bool) int {
			matches := invocation.FindAllStringSubmatch(text, -1)
			for _, match := range matches {
				if err := checkCommandLine(match[1], whole); err != nil {
					t.Errorf("%s: mision%s: %v", p.name, match[1], err)
				}
			}
			return len(matches)
		}
		for _, b := range p.blocks {
			if b.language == "sh" || b.language == "console" {
				inBlocks += check(placeholder.ReplaceAllString(strings.ReplaceAll(b.text, "\\\n", ""), "X"), true)
			}
		}
		for _, span := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
			inProse += check(strings.ReplaceAll(span[1], "\n", " "), false)
		}
	}
	if inBlocks == 0 || inProse == 0 {
		t.Fatal("no command was found")
	}
}

var (
	docLink     = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	docHeading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, p := range readPages(t, everyPage) {
		for _, link := range docLink.FindAllStringSubmatch(p.prose, -1) {
			target := p.name
			if link[1] != "" {
				target = path.Join(path.Dir(p.name), link[1])
			}
			isAnchor := func(heading []string) bool {
				return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == link[2]
			}
			if _, err := fs.Stat(checkout, target); err != nil {
				t.Errorf("%s: %v", p.name, err)
			} else if link[2] != "" && !slices.ContainsFunc(docHeading.FindAllStringSubmatch(readPage(t, target).prose, -1),
				isAnchor) {
				t.Errorf("%s: %s has no heading #%s", p.name, target, link[2])
			}
		}
	}
	readme := readPage(t, "README.md")
	for _, p := range readPages(t, "docs/*.md") {
		if !strings.Contains(readme.prose, "| ["+p.name+"]("+p.name+") |") {
			t.Errorf("the README's table lacks %s", p.name)
		}
	}
}

func TestTheDocsHaveEveryKeyOfAMission(t *testing.T) {
	t.Parallel()
	p := readPage(t, "docs/missions.md")
	for _, key := range append(mission.Keys.Names(), mission.SubtaskKeys.Names()...) {
		if !strings.Contains(p.prose, "`"+key+"`") {
			t.Errorf("%s lacks %s", p.name, key)
		}
	}
}

func TestTheDocsSampleFilesAreValid(t *testing.T) {
	t.Parallel()
	ws := e2e.NewWorkspace(t)
	for _, p := range readPages(t, "docs/*.md") {
		for _, b := range p.blocks {
			if b.language != "yaml" || p.name == "docs/config-reference.md" {
				continue
			}
			// The first key says which kind of file a sample is.
			file, text := "control-mision/config.yaml", b.text
			switch key, _, _ := strings.Cut(text, ":"); key {
			case "---\nnombre":
				file = e2e.MissionFile("sample")
			case "---\nname":
				file = e2e.MissionFile("sample")
				if strings.Contains(text, "\nversion: ") { // only an agent has one
					file = "agents/sample/SKILL.md"
				}
			case "id":
				file = "agents/personas/sample.yaml"
			case "kind":
				file = "control-mision/partners/sample/partner.yaml"
			case "format":
			default:
				text = "format: 1\n" + text
			}
			ws.Write(file, text)
			if r := ws.Try("mision", "validate", file); r.Code != 0 || strings.Contains(r.Stdout+r.Stderr, "unknown key") {
				t.Errorf("%s:\n%s%s%s", p.name, text, r.Stdout, r.Stderr)
			}
			ws.Git("stash", "--quiet", "--include-untracked")
		}
	}
}
