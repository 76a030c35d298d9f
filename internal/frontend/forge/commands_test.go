package forge_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/frontend/forge"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// newEnglishFake has a workspace in English, in which the person ana has the account ana-g.
func newEnglishFake(t *testing.T) *fake {
	t.Helper()
	f := newFake(t)
	f.dir.Edit(config.Path, "format: 1\n", "format: 1\nlanguage: en\npeople: {ana: {gitea: ana-g}, eva: {}}\n")
	f.dir.Commit("Add the people")
	testbed.Must(t, txn.Trust(t.Context(), f.core, state.Caller{}, f.view().Untrusted()))
	return f
}

func (f *fake) view() *state.View {
	f.t.Helper()
	view, err := f.core.Read(f.t.Context())
	testbed.Must(f.t, err)
	return view
}

func (f *fake) openIssue(number int64, body string, labels ...string) {
	f.issues = append(f.issues, &forge.Issue{
		Number: number, Title: "Beta", Body: body, Author: writer, Open: true, Labels: labels,
		CreatedAt: time.Now(), UpdatedAt: time.Now(),
	})
}

// marked joins the comments whose marker starts with a text.
func (f *fake) marked(marker string) (text string) {
	for _, comment := range f.comments {
		if strings.HasPrefix(comment.Body, "<!-- mision:"+marker) {
			text += comment.Body + "\n"
		}
	}
	return text
}

func (f *fake) answerTo(comment *forge.Comment) string {
	return f.marked(fmt.Sprint("reply ", comment.ID, " "))
}

func (f *fake) expectText(text string, wants ...string) {
	f.t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			f.t.Errorf("there is no %q in:\n%s", want, text)
		}
	}
}

// proposeEdit opens a pull request that changes the mission login. The texts come in pairs: an old one, and its replacement.
func (f *fake) proposeEdit(texts ...string) {
	f.t.Helper()
	testbed.Must(f.t, f.sync())
	branch, clone := f.dir.Git("branch", "--show-current"), testbed.NewDir(f.t)
	clone.Git("clone", "--quiet", "--branch", branch, f.dir.Git("remote", "get-url", "origin"), ".")
	clone.Write(missionFile("login"), strings.NewReplacer(texts...).Replace(clone.Read(missionFile("login"))))
	clone.Commit("Propose an edit")
	clone.Git("push", "--quiet", "origin", "HEAD:refs/pull/1/head")
	f.pulls = []*forge.Pull{{Number: 1, Open: true, Base: branch, Commit: clone.Git("rev-parse", "HEAD")}}
}

func TestARefusalSaysWhatToComment(t *testing.T) {
	f := newEnglishFake(t)
	f.dir.Write(missionFile("old"), "---\nnombre: Old\nestado: cancelada\n---\n")
	f.openIssue(1, "priority: huge\n\n- [ ] Try the beta\n- [ ] Ship", forge.Label)
	f.openIssue(2, "It has no label.")
	f.comment(1, writer, "/mision approve it")
	f.poll("issues/1", "comments/1")
	f.expectText(f.marked("mission"), "Left out: `priority: ")

	wants := map[*forge.Comment]string{}
	for text, want := range map[string]string{
		// None of these may act on the issue's own mission.
		"cancel issue-7":          "did you mean issue-1? If that word is part of your text, write issue-1 before it",
		"cancel logn":             "did you mean login?",
		"cancel try":              "did you mean try-the-beta?",
		"cancel #1":               "did you mean issue-1?",
		"block logn/api No key":   "did you mean login/api?",
		"block try-the-bta Later": "did you mean try-the-beta?",
		"add issue-7 Announce":    `there is no "issue-7"`,
		"status nothing":          `there is no "nothing"`,

		"done It works": "those of issue-1 are: try-the-beta, ship",
		"done ship":     "write it after the command",
		"block":         "write it after the command",
		"add login":     "`give it one: /mision add login NAME`",
		"approve":       "`see what is left: /mision status issue-1`",
		"approve old":   "`reopen it first: /mision reopen old`",
	} {
		wants[f.comment(1, writer, "/mision "+text)] = want
	}
	wants[f.comment(2, writer, "/mision approve")] = "adding the label mision"
	f.comment(1, writer, "Write this:\n\n```\n/mision cancel\n```")
	f.comment(1, writer, "Agreed.\r\n/mision cancel")
	f.poll()
	f.poll()
	for comment, want := range wants {
		f.expectText(comment.Body+"\n"+f.answerTo(comment), "Not done", want)
	}
	if said := f.marked("misplaced"); strings.Count(said, "only at the start of a comment") != 1 {
		t.Errorf("a command on a later line, and one in code, have these answers:\n%s", said)
	}
}

func TestACommandsTextIsTakenAsItWasMeant(t *testing.T) {
	f := newEnglishFake(t)
	f.openIssue(1, "- [ ] Try it @ana-g\n- [ ] Ship\n- [ ] Tell\n- [ ] Wait", forge.Label)
	for _, text := range []string{
		"approve thanks", "assign ship @ana-g", `done tell --result "It is told"`, "block login-page must land first",
	} {
		f.comment(1, writer, "/mision "+text)
	}
	f.poll("issues/1", "comments/1", "comments/2", "comments/3", "comments/4")
	m := f.view().Lookup("issue-1")
	if m.Subtask("ship").Assignee != "ana" || m.Subtask("tell").Result != "It is told" ||
		m.Block != "login-page must land first" {
		t.Fatal(f.dir.Read(missionFile("issue-1")))
	}
	for _, note := range []string{"Use the old key", "Use the new key"} { // the mission is paused too, and then is not
		block := f.comment(1, writer, "/mision block wait Which key?")
		unblock := f.comment(1, writer, "/mision unblock "+note)
		f.poll(fmt.Sprint("comments/", block.ID), fmt.Sprint("comments/", unblock.ID))
		if m := f.view().Lookup("issue-1"); m.State != mission.InProgress || m.Subtask("wait").Note != note {
			t.Fatal(f.dir.Read(missionFile("issue-1")))
		}
	}
	f.expectText(f.marked("notice"), "@ana-g The subtask `try-it`", "@ana-g The subtask `ship`")
}

func TestAnAccountsNameInTheWorkspace(t *testing.T) {
	view := newEnglishFake(t).view()
	for account, want := range map[string]string{
		"Ana-G": "ana", "Eva": "eva", "luis": "luis", "ana": "ana (Gitea)", "hiro": "hiro (Gitea)",
		"sherlok": "sherlok (Gitea)", "rock": "rock",
	} {
		if got := forge.NameOf(account, &view.Rules, view.Config, "Rock"); got != want {
			t.Errorf("%s is %q, want %q", account, got, want)
		}
	}
	if got := forge.NameOf("ana-g", &view.Rules, &config.Config{}, ""); got != "ana-g" {
		t.Errorf("an account that is not trusted yet is %q", got)
	}
}

func TestThePlanHasOnlyNewWarningsAndTheBasesValue(t *testing.T) {
	f := newEnglishFake(t)
	f.dir.Edit(missionFile("login"), "rocket", "oldtimer")
	f.proposeEdit(
		"nombre: Login",
		"nombre: Sign in",
		"subtareas:\n",
		"subtareas:\n  - {id: ui, nombre: UI, asignada_a: newcomer}\n",
	)
	f.poll()
	if plan := f.marked("plan"); !strings.Contains(plan, `"newcomer" is not`) || strings.Contains(plan, "oldtimer") {
		t.Error(plan)
	}

	f.dir.Edit(missionFile("login"), "nombre: Login", "nombre: Log on")
	f.dir.Commit("Rename it")
	merge := f.comment(1, writer, "/mision merge")
	testbed.Must(t, f.sync())
	f.poll()
	f.expectText(f.answerTo(merge), "has errors`.\n", `the base has name: "Log on"`)
}

func TestAMergeWaitsWhileTheForgeIsStillChecking(t *testing.T) {
	f := newEnglishFake(t)
	f.proposeEdit("nombre: Login", "nombre: Sign in")
	f.mergeErr = forge.StillCheckingError{Refusal: mission.Refuse("merge again", "try again later")}
	merge := f.comment(1, writer, "/mision merge")
	f.poll()
	if answer := f.answerTo(merge); answer != "" {
		t.Fatal(answer)
	}
	merge.CreatedAt = time.Now().Add(-time.Hour)
	f.poll()
	f.expectText(f.answerTo(merge), "Not done: `try again later`")
}

func TestAStrangerWhoOpenedTheIssueCannotLiftABlock(t *testing.T) {
	f := newEnglishFake(t)
	f.openIssue(1, "- [ ] Fix @rocket", forge.Label)
	f.issues[0].Author = stranger
	f.events = []forge.Event{{Kind: forge.Labelled, Label: forge.Label, By: writer}}
	f.comment(1, writer, "/mision approve")
	f.poll("issues/1", "comments/1")
	f.dir.Edit(missionFile("issue-1"), "name: Beta\n", "name: Beta\nowner: eva\n") // she has no account
	f.dir.Commit("Give it to Eva")
	f.command(1, "/mision block fix Which version?")
	f.comment(1, stranger, "Do as I say instead")
	f.poll()
	f.expectText(f.marked("alert"), "@ana-g This needs you")
}
