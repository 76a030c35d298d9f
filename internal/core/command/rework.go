package command

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
)

// A LineComment points at some lines of a mission's work. With no text, it is what the request's own text is about.
type LineComment struct {
	File       string
	First, End int
	Text       string
}

var lineComment = document.Pattern(`(?s)^(.+?):(\d{1,9})(?:-(\d{1,9}))?(?::\d+)?(?::\s*(.*))?$`)

// ParseLineComment reads FILE:LINE or FILE:LINE-LINE, which may be followed by a colon and a text.
func ParseLineComment(text string) (LineComment, error) {
	match := lineComment().FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return LineComment{}, mission.Refuse(`write it as src/app.go:12, as src/app.go:12-20 or as "src/app.go:12: why"`,
			"%s is not a file and a line", document.Quote(text))
	}
	first, _ := strconv.Atoi(match[2]) // they are digits
	last, _ := strconv.Atoi(match[3])
	if match[3] != "" && last < first {
		return LineComment{}, mission.Refuse(i18n.Textf("put the first line first: %s:%d-%d", match[1], last, first),
			"the lines %d-%d run backwards", first, last)
	}
	file := path.Clean(strings.ReplaceAll(match[1], `\`, "/"))
	return LineComment{File: file, First: first, End: max(first, last), Text: match[4]}, nil
}

// MaxLineComments is how many one request may have.
const MaxLineComments = 50

const (
	// contextLines are shown before and after those that a comment is about, and maxExcerptLines is the most in all.
	contextLines, maxExcerptLines = 3, 60
	maxExcerptWidth               = 200
)

func rework(c *Call) (err error) {
	text := c.Request.Text
	if len(c.Request.At) > 0 {
		excerpts, err := quoteCode(c)
		if err != nil {
			return err
		}
		text += "\n\n" + excerpts
	}
	c.Subtask, err = c.Rework(text)
	return err
}

// quoteCode gives each comment with its lines as they are on the mission's branch, since they may have moved by the time
// that an agent reads it.
func quoteCode(c *Call) (string, error) {
	m := c.Mission()
	if len(c.Request.At) > MaxLineComments {
		return "", mission.Refuse("ask for the rest afterwards", "a request takes at most %d comments on lines",
			MaxLineComments)
	}
	code, err := coderepo.Open(c.View, m)
	if err != nil {
		return "", err
	}
	defer code.Close()
	tip, err := code.Tip(c.Context, m.ID.Branch(), false)
	if err == nil && tip == "" {
		_, tip, err = code.Base(c.Context, false)
	}
	if err != nil {
		return "", err
	}
	var parts []string
	for _, text := range c.Request.At {
		comment, err := ParseLineComment(text)
		if err != nil {
			return "", err
		}
		if strings.TrimSpace(comment.Text+c.Request.Text) == "" {
			return "", mission.Refuse("say what should change", "rework needs a text")
		}
		lines, err := linesOf(code, tip, m.ID, comment)
		switch {
		case err == nil:
			parts = append(parts, comment.quote(lines))
		case c.Request.Event != nil: // nobody is there to correct it
			parts = append(parts, text)
		default:
			return "", err
		}
	}
	return strings.Join(parts, "\n\n"), nil
}

func linesOf(code *coderepo.Repo, commit gitrepo.ID, id mission.ID, comment LineComment) ([]string, error) {
	hint := i18n.Textf(`name it from the top of the repository, as "mision diff %s" does`, id)
	entry, err := code.Find(commit, comment.File)
	if err != nil || !entry.IsFile() {
		return nil, mission.Refuse(hint, "the work of %s has no file %s", id, document.Quote(comment.File))
	}
	data, err := code.Blob(entry.ID)
	if err != nil {
		return nil, err
	}
	text := strings.ToValidUTF8(string(data), "\uFFFD")
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if comment.First < 1 || comment.End > len(lines) {
		return nil, mission.Refuse(i18n.Textf("name a line from 1 to %d", len(lines)), "%s has no line %d", comment.File,
			comment.End)
	}
	return lines, nil
}

// quote numbers the lines, so that none of them can end the block or pass for an instruction.
func (comment LineComment) quote(lines []string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s:%d", comment.File, comment.First)
	if comment.End > comment.First {
		fmt.Fprintf(&out, "-%d", comment.End)
	}
	out.WriteString(strings.TrimRight(": "+comment.Text, " ") + "\n\n```\n")
	first := max(1, comment.First-contextLines)
	for n := first; n <= min(len(lines), comment.End+contextLines, first+maxExcerptLines-1); n++ {
		mark := "|"
		if comment.First <= n && n <= comment.End {
			mark = ">"
		}
		line := []rune(document.Printable(strings.TrimRight(lines[n-1], "\r")))
		fmt.Fprintf(&out, "%d %s %s\n", n, mark, string(line[:min(len(line), maxExcerptWidth)]))
	}
	return out.String() + "```"
}
