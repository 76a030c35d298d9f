package forge_test

import (
	"regexp"
	"testing"
	"time"

	"control-mision/internal/base/i18n"
	"control-mision/internal/dev/testbed/language"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/config"
)

func TestCommentsAreInTheWorkspacesLanguage(t *testing.T) {
	// What people type stays as it is, and commit subjects are in English.
	fixed := regexp.MustCompile("/mision [a-z]+|mision [a-z]+|<!--.*-->|`issue-1`|- `issue-1.*|zzz`")
	for _, in := range []i18n.Language{i18n.Spanish, i18n.English} {
		t.Run(string(in), func(t *testing.T) {
			f := newFake(t)
			f.dir.Edit(config.Path, "format: 1\n", "format: 1\nlanguage: "+string(in)+"\n")
			f.dir.Commit("Choose the language")
			f.issues = append(f.issues, &forge.Issue{
				Number: 1, Title: "Zzz", Body: "priority: zzz\n- [ ] Z", Author: writer, Open: true, Labels: []string{"mission"},
				CreatedAt: time.Now(), UpdatedAt: time.Now(),
			})
			f.poll("issues/1")
			f.comment(1, stranger, "/mision approve")
			f.comment(1, writer, "/mision reopen")
			f.comment(1, writer, "/mision approve")
			f.comment(1, writer, "/mision done z Zzz")
			f.poll("comments/4", "comments/5")
			f.poll()
			if len(f.comments) != 9 { // the summary, and four commands with their answers
				t.Fatalf("there are %d comments", len(f.comments))
			}
			for _, comment := range f.comments {
				body := comment.Body
				if in == i18n.Spanish {
					body = fixed.ReplaceAllString(body, " ")
				}
				language.Expect(t, in, "a comment", body)
			}
		})
	}
}
