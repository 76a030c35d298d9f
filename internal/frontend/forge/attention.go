package forge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/review"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
)

// This file says what people are told of, and notices.go how.

// notices lists all that there should be now.
func (p *poll) notices(ctx context.Context) (notices []notice, err error) {
	notices, err = p.invalidFileNotices(ctx)
	if err != nil || !p.pushed {
		return append(notices, p.pushNotices()...), err
	}
	more, err := p.missionNotices(ctx)
	return append(notices, more...), err
}

// missionNotices lists those that come of the missions as they are.
func (p *poll) missionNotices(ctx context.Context) (notices []notice, err error) {
	for _, it := range p.view.InOrder(func(it *state.Item) bool { return isUnderWay(it.Current) }) {
		notices = append(notices, p.workNotices(it.Current)...)
		notices = append(notices, p.mergeNotices(it.Current)...)
		notices = append(notices, p.declinedNotices(it.Current)...)
	}
	for _, it := range p.view.InOrder(func(it *state.Item) bool { return hasCancelledWork(it.Current) }) {
		notices = append(notices, p.cancelledNotices(it.Current)...)
	}
	current, err := p.status(ctx)
	if err != nil {
		return nil, err
	}
	for _, alert := range current.Alerts {
		notices = append(notices, p.alertNotice(alert))
	}
	questions, err := p.questionNotices()
	return slices.DeleteFunc(append(notices, questions...), func(n notice) bool { return n.account == "" }), err
}

// workNotices tell people of the subtasks that are theirs and ready.
func (p *poll) workNotices(m *mission.Mission) (notices []notice) {
	for i := range m.Subtasks {
		sub := &m.Subtasks[i]
		task, account := mission.Ref{Mission: m.ID, Subtask: sub.ID}, p.accountOf(p.holderOf(sub))
		ready := p.view.Board.Ready(m, sub)
		if account == "" || !ready && sub.State != mission.InProgress {
			continue
		}
		text := p.newPage()
		text.paragraph("The subtask %s of %s is yours, and ready: %s", code(string(sub.ID)), p.missionLink(m.ID),
			code(sub.Name))
		if details := strings.TrimSpace(sub.Description + "\n\n" + sub.Note); details != "" {
			text.paragraph("%s", block("", details))
		}
		forReader := text.String() + mention(p.reviewerOf(m)) + text.language.Sprintf(
			"They have no write access, so when they have done it, comment %s for them.",
			code(text.language.Sprintf("/mision done %s RESULT", task)))
		text.line("Comment %s when you take it, and %s when it is done. Or open a pull request with the line %s.",
			code("/mision start "+task.String()), code(text.language.Sprintf("/mision done %s RESULT", task)),
			code(text.language.Sprintf("Mission: %s", task)))
		notices = append(notices, notice{
			marker: missionNotice + digest("ready "+task.String()+" "+account), task: task, account: account,
			title: task.String() + ": " + sub.Name, text: text.String(), forReader: forReader, home: p.homeOf(m.ID),
			keepOnly: !ready,
		})
	}
	return notices
}

// mergeNotices tell the owner of finished work that will have no pull request.
func (p *poll) mergeNotices(m *mission.Mission) []notice {
	if !m.AwaitsMerge() || p.isInForge(m) {
		return nil
	}
	text := p.newPage()
	n := notice{task: mission.Ref{Mission: m.ID}, account: p.accountOf(m.Responsible()), home: p.homeOf(m.ID)}
	n.marker = missionNotice + digest("merge "+string(m.ID)+" "+m.CompletedAt.String())
	n.title = text.language.Sprintf("%s awaits your review", m.ID)
	text.line("The work of %s awaits your review, on the branch %s. Its repository is not here, so see it with %s.",
		p.missionLink(m.ID), code(m.ID.Branch()), code("mision diff "+string(m.ID)))
	n.text = text.String()
	return []notice{n}
}

// declinedNotices tell the owner that work still waits, though its pull request was closed.
func (p *poll) declinedNotices(m *mission.Mission) []notice {
	pull := p.declinedPull(m)
	if pull == nil {
		return nil
	}
	text := p.newPage()
	text.paragraph("This was closed without merging, so the work of %s still waits, and so does all that depends on it.",
		p.missionLink(m.ID))
	text.line("Reopen it, comment `/mision rework` with what to change, or turn the work down with `/mision cancel`.")
	return []notice{p.pullNotice("declined", m, pull, text.String())}
}

func hasCancelledWork(m *mission.Mission) bool { return m.State == mission.Cancelled && m.Work != "" }

// cancelledNotices tell the owner of a cancelled mission that its pull request is still open.
func (p *poll) cancelledNotices(m *mission.Mission) []notice {
	pull := p.pullOf(m)
	if pull == nil || !pull.Open {
		return nil
	}
	text := p.newPage()
	text.line("The mission %s is cancelled. Close this pull request, or take the work up again with %s.",
		p.missionLink(m.ID), code("/mision reopen "+string(m.ID)))
	return []notice{p.pullNotice("cancelled", m, pull, text.String())}
}

// pullNotice is a comment for a mission's owner, on the pull request of its branch.
func (p *poll) pullNotice(kind string, m *mission.Mission, pull *Pull, text string) notice {
	repo, _ := p.config.Repo(m.Repo) // it has a pull request
	return notice{
		marker: missionNotice + digest(kind+" "+pull.URL), task: mission.Ref{Mission: m.ID}, account: p.reviewerOf(m),
		text: text, home: home{repo: p.repo(repo.Gitea), thread: pull.Number},
	}
}

// alertNotice tells of an escalation, or of a subtask that waits to be confirmed. Of any other alert it has no account.
func (p *poll) alertNotice(alert state.Alert) notice {
	if alert.Kind != status.AlertEscalated && alert.Kind != "unconfirmed" || alert.AboutQuestion {
		return notice{}
	}
	task := mission.Ref{Mission: alert.Mission, Subtask: alert.Subtask}
	sub := p.view.Lookup(task.Mission).Subtask(task.Subtask)
	text := p.newPage()
	n := notice{
		marker: escalationNotice + digest(alert.Message.String()), task: task, account: p.accountOf(alert.For),
		title: text.language.Sprintf("%s needs an answer", task), home: p.homeOf(alert.Mission),
	}
	if n.account == "" && n.home.issue != nil {
		n.account = p.firstAccount()
		// The answer lifts the block and steers the agent, and anyone may have opened the issue. In doubt, they are not asked.
		if can, _ := n.home.repo.canWrite(n.home.issue.Author); can {
			n.account = n.home.issue.Author.Name
		}
	}
	if pull, r := p.pullThatBlocks(sub); pull != nil {
		// Whoever asked for the changes cannot make them.
		n.account, n.home = pull.Author.Name, home{repo: r, thread: pull.Number}
		text.line("%s is blocked until the changes that were requested here are approved.", code(task.String()))
		n.text = text.String()
		return n
	}
	text.paragraph("This needs you, in %s:", p.missionLink(task.Mission))
	text.paragraph("%s", block("", alert.Message.In(text.language)))
	if alert.Kind == status.AlertEscalated {
		text.line("Your next comment here is the answer, and lifts the block. Anyone else can give it with %s.",
			code(text.language.Sprintf("/mision unblock %s YOUR ANSWER", task)))
		n.answer = &command.Request{Verb: command.DoUnblock, Target: task.String()}
	} else {
		text.line("To let it start, comment %s.", code("/mision confirm "+task.String()))
	}
	n.text = text.String()
	return n
}

// pullThatBlocks returns the pull request whose review has blocked a subtask, with its repository.
func (p *poll) pullThatBlocks(sub *mission.Subtask) (*Pull, *repoPoll) {
	for _, r := range p.repos {
		for _, pull := range r.pulls {
			if sub != nil && sub.IsBlockedBy(pull.URL) {
				return pull, r
			}
		}
	}
	return nil, nil
}

// questionNotices put each question that has no answer to its person and, once it is escalated, to whoever got that.
func (p *poll) questionNotices() (notices []notice, err error) {
	var boxes []*state.Mailbox
	p.core.WithCache(func() { boxes, err = p.view.Mailboxes() })
	for _, box := range boxes {
		for _, wait := range box.Waits() {
			notices = append(notices, p.questionNotice(wait.Question, wait.Question.To))
			if wait.Escalation != nil {
				notices = append(notices, p.questionNotice(wait.Question, p.view.EscalatedTo(box, wait.Question)))
			}
		}
	}
	return notices, err
}

func (p *poll) questionNotice(q *message.Message, to string) notice {
	to, _ = p.view.Member(to)
	text := p.newPage()
	if q.Mission == "" {
		text.paragraph("%s asks %s:", code(q.From), code(q.To))
	} else {
		text.paragraph("%s asks %s, in %s:", code(q.From), code(q.To), p.missionLink(q.Mission))
	}
	text.paragraph("%s", block("", q.Body))
	text.line("Your next comment here is the answer.")
	return notice{
		marker: missionNotice + digest("question "+string(q.ID)+" "+to), account: p.accountOf(to),
		task:  mission.Ref{Mission: q.Mission, Subtask: q.Subtask},
		title: text.language.Sprintf("%s asks: %s", q.From, shortened(q.Gist())), text: text.String(),
		home: p.homeOf(q.Mission), answer: &command.Request{Verb: command.DoReply, Target: string(q.ID)},
	}
}

// invalidFileNotices tell the author of each invalid file that is on the remote what is wrong with it.
func (p *poll) invalidFileNotices(ctx context.Context) (notices []notice, err error) {
	r := p.repo(p.config.Gitea.Repo)
	tip, err := review.RemoteTip(p.view)
	if r == nil || err != nil {
		return nil, err
	}
	byFile := map[string]document.Diagnostics{}
	p.core.WithCache(func() {
		for _, problem := range slices.Concat(p.view.Errors(), p.view.MailProblems().Errors()) {
			byFile[problem.Path] = append(byFile[problem.Path], problem)
		}
	})
	for _, file := range first(slices.Sorted(maps.Keys(byFile)), maxListed) {
		commit, err := review.LastChange(ctx, p.view, tip, file)
		if err != nil {
			return nil, err
		}
		if commit == "" { // the error is in an edit that is only on this machine
			continue
		}
		if _, known := r.authors[commit]; !known {
			r.authors[commit], err = r.client.AuthorOf(string(commit))
			if err != nil {
				delete(r.authors, commit)
				return nil, err
			}
		}
		text := p.newPage()
		text.paragraph("The commit %s left a file with errors. Nothing in it is acted on until it is mended.", commit)
		text.problems(byFile[file])
		text.line("[Edit the file](%s). This issue is closed when it is valid again.", p.fileURL("_edit", file))
		notices = append(notices, notice{
			marker: remoteNotice + digest("invalid "+file), account: r.authors[commit].Name, home: home{repo: r},
			title: text.language.Sprintf("%s has errors", file), text: text.String(),
		})
	}
	return notices, nil
}

// pushNotices tell the first of the people who have an account that the workspace's commits do not arrive.
func (p *poll) pushNotices() []notice {
	failure, ok := errors.AsType[*fault.External](p.pushErr)
	if !ok {
		return nil
	}
	text := p.newPage()
	text.paragraph("mision cannot push, so this repository and its issues do not show what it has done since: %s",
		text.quote(failure.Message))
	text.line("Hint: %s", text.quote(failure.Hint))
	return []notice{{
		marker: remoteNotice + digest("push"), account: p.firstAccount(), home: home{repo: p.repo(p.config.Gitea.Repo)},
		title: text.language.Sprintf("mision cannot push to %s", p.view.Head.Branch), text: text.String(),
	}}
}
