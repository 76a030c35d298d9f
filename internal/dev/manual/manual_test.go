package manual

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/frontend/cli"
)

const generated = "<!-- The rest is generated: MISION_TEST_UPDATE=1 go test ./internal/dev/manual -->\n"

// expectGenerated checks the part of a page that follows the mark or, with MISION_TEST_UPDATE=1, writes it.
func expectGenerated(t *testing.T, page, want string) {
	t.Helper()
	file := "../../../docs/" + page
	data, err := os.ReadFile(file)
	testbed.Must(t, err)
	opening, got, marked := strings.Cut(string(data), generated)
	want = "\n" + want
	switch {
	case !marked:
		t.Fatalf("docs/%s has lost the line %s", page, generated)
	case got == want:
	case os.Getenv("MISION_TEST_UPDATE") == "":
		t.Fatalf("docs/%s is out of date: run this test with MISION_TEST_UPDATE=1", page)
	default:
		testbed.Must(t, os.WriteFile(file, []byte(opening+generated+want), 0o644))
	}
}

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	expectGenerated(t, "command-reference.md", Markdown(new(cli.App).Command()))
}

func TestAManPageShowsItsTextAsTyped(t *testing.T) {
	lines := []string{`.git holds the misión.`, `'a' \n "b" ~/c ^d`}
	root, child := &cobra.Command{Use: "mision"}, &cobra.Command{
		Use: "try ID", Short: "Try", Long: strings.Join(lines, "\n\n"), Example: "  mision try `x` --dry-run",
		Run: func(*cobra.Command, []string) {},
	}
	root.PersistentFlags().StringP("directory", "C", ".", "start in `DIR`")
	root.AddCommand(child)
	dir := testbed.NewDir(t)
	dir.Write("page", ManPages(root, "1.2.3", time.Date(2027, 1, 15, 0, 0, 0, 0, time.UTC))["mision-try.1"])
	shown := dir.Try(testbed.Need(t, "groff"), "-man", "-ww", "-Tutf8", "-P-cbou", "page")
	for _, want := range append(lines, "mision try `x` --dry-run", "-C, --directory DIR", "start in DIR (default .)",
		"mision 1.2.3", "2027-01-15", "mision(1)") {
		if !strings.Contains(shown.Stdout, want) || shown.Stderr != "" {
			t.Fatalf("no %q in:\n%s%s", want, shown.Stdout, shown.Stderr)
		}
	}
}
