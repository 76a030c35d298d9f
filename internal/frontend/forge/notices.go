package forge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"control-mision/internal/core/command"
	"control-mision/internal/core/gitsync"
	"control-mision/internal/rules/mission"
)

// A notice tells one person that something waits for them, by a mention that the forge turns into its own notification.
// It is a comment on its mission's issue or pull request, or else an issue of its own.
//
// Each poll works out which notices there should be. One that is missing is written, and one that is no longer wanted
// is marked as resolved, and closed. Its marker is what keeps any clone from writing it twice.
type notice struct {
	marker string
	// task is what it is about, if anything. A command in its own issue is about that too.
	task           mission.Ref
	account, title string
	// forReader, if set, is the text for an account that is known to have no write access.
	text, forReader string
	// home is where it is written.
	home home
	// keepOnly is set for one that stays if it is there, and is not worth writing now.
	keepOnly bool
	// answer, if set, is what a plain comment of the person's does. The comment is its text.
	answer *command.Request
}

// A home is a thread of a repository. With no thread, each notice gets an issue of its own there.
type home struct {
	// repo is nil if it could not be read in this poll.
	repo   *repoPoll
	thread int64
	issue  *Issue
}

// The kinds of marker. Those of the first are worked out from the missions, and so only from what is pushed.
const (
	missionNotice    = "notice "
	escalationNotice = "alert "
	remoteNotice     = "trouble "
	resolvedNotice   = "resolved "
)

func isNotice(marker string) bool {
	return strings.HasPrefix(marker, missionNotice) || strings.HasPrefix(marker, escalationNotice) ||
		strings.HasPrefix(marker, remoteNotice)
}

// mention starts a text that is for an account, if there is one.
func mention(account string) string {
	if account == "" {
		return ""
	}
	return "@" + account + " "
}

// homeOf is a mission's issue or, if it has none, the workspace's repository.
func (p *poll) homeOf(id mission.ID) home {
	if p.homes == nil {
		p.homes = map[mission.ID]home{}
		for source, id := range p.applied {
			if parts := strings.Split(source, "/"); len(parts) == 5 && parts[0] == "gitea" && parts[3] == "issues" {
				p.homes[id] = home{} // unless its repository is among those that were read
			}
		}
		for _, r := range p.repos {
			for _, issue := range r.issues {
				if m := r.missionOfIssue(issue.Number); m != nil {
					p.homes[m.ID] = home{r, issue.Number, issue}
				}
			}
		}
	}
	found, hasIssue := p.homes[id]
	if found.repo != nil || hasIssue && len(p.repos) < len(Repositories(p.config)) {
		return found
	}
	return home{repo: p.repo(p.config.Gitea.Repo)}
}

// A posted notice is the comment or the issue that has a notice's marker.
type posted struct {
	marker  string
	issue   *Issue
	comment *Comment
}

func (n posted) thread() int64 {
	if n.issue != nil {
		return n.issue.Number
	}
	return n.comment.Thread
}

// postedNotices lists those that are not resolved, by marker.
func (r *repoPoll) postedNotices() (map[string]posted, error) {
	found := map[string]posted{}
	var err error
	add := func(author User, n posted) {
		if _, known := found[n.marker]; known || !isNotice(n.marker) {
			return
		}
		can, accessErr := r.canWrite(author)
		err = cmp.Or(err, accessErr)
		if can {
			found[n.marker] = n
		}
	}
	for _, issue := range inOrder(r.issues) {
		add(issue.Author, posted{marker: markerOf(issue.Body), issue: issue})
	}
	for _, comment := range r.comments() {
		add(comment.Author, posted{marker: markerOf(comment.Body), comment: comment})
	}
	return found, err
}

// maxNewNotices is how many notices one poll writes, so that a first poll of a large workspace does not flood anyone.
const maxNewNotices = 20

// notify writes the notices that are missing, and resolves those that are no longer wanted.
func (r *repoPoll) notify(ctx context.Context) error {
	wanted, err := r.notices(ctx)
	if err != nil {
		return err
	}
	existing, err := r.postedNotices()
	if err != nil {
		return err
	}
	var missing []notice
	for _, n := range wanted {
		old, isPosted := existing[n.marker]
		delete(existing, n.marker)
		switch {
		case isPosted && strings.HasPrefix(n.marker, remoteNotice) && old.issue != nil:
			err = cmp.Or(err, r.editIssue(old.issue, n.body(), old.issue.Open)) // as when one error gives way to another
		case !isPosted && !n.keepOnly && n.home.repo == r && (n.home.thread != 0 || !r.noIssues):
			missing = append(missing, n)
		}
	}
	for _, old := range existing {
		if r.pushed || strings.HasPrefix(old.marker, remoteNotice) && r.pushErr != nil {
			err = cmp.Or(err, r.resolve(old))
		}
	}
	return cmp.Or(err, r.post(ctx, first(missing, maxNewNotices)))
}

func (n notice) body() string {
	text := mention(n.account) + n.text
	if n.task.Mission != "" {
		text = withMarker("about "+n.task.String(), text)
	}
	return withMarker(n.marker, text)
}

// taskOfNotice is what an issue is about, if it is a notice's own.
func taskOfNotice(issue *Issue) mission.Ref {
	_, rest := cutMarker(issue.Body)
	if task, ok := strings.CutPrefix(markerOf(rest), "about "); ok {
		return mission.ParseRef(task)
	}
	return mission.Ref{}
}

func (r *repoPoll) post(ctx context.Context, notices []notice) error {
	if len(notices) == 0 {
		return nil
	}
	if mayWrite, err := r.takeTurn(ctx); !mayWrite {
		return err
	}
	existing, err := r.postedNotices()
	if err != nil {
		return err
	}
	for _, n := range notices {
		if _, isPosted := existing[n.marker]; isPosted {
			continue
		}
		existing[n.marker] = posted{}
		if user, known := r.accounts[strings.ToLower(n.account)]; known && n.forReader != "" {
			if can, err := r.canWrite(user); err == nil && !can {
				n.text = n.forReader
			}
		}
		if n.home.thread != 0 {
			_, text := cutMarker(n.body())
			err = cmp.Or(err, r.putComment(n.home.thread, n.marker, text))
			continue
		}
		issue, err := r.client.CreateIssue(title(n.title), n.body(), n.account)
		if err != nil {
			return err
		}
		r.issues[issue.Number] = issue
	}
	return err
}

// resolve changes a notice's marker, so that the same thing is told anew if it happens again.
func (r *repoPoll) resolve(n posted) error {
	resolved := func(body string) string {
		_, text := cutMarker(body)
		return withMarker(resolvedNotice+digest(n.marker), text+"\n\n"+r.view.Localize("**This is resolved.**"))
	}
	if n.issue != nil {
		return r.editIssue(n.issue, resolved(n.issue.Body), false)
	}
	if err := r.editComment(n.comment, resolved(n.comment.Body)); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

// takeTurn keeps other clones from writing notices until the poll ends, and reads what they have written until now. It
// reports false if one of them is at it.
func (r *repoPoll) takeTurn(ctx context.Context) (mayWrite bool, err error) {
	if r.endTurn == nil {
		r.endTurn, mayWrite = gitsync.TakeTurn(ctx, r.view)
		if !mayWrite {
			return false, nil
		}
	}
	err = r.refresh(r.client)
	return err == nil, err
}

// takeAnswers takes the first plain comment of the person to whom a notice has put a question as their answer.
func (r *repoPoll) takeAnswers(ctx context.Context) error {
	isPlain := func(comment *Comment) bool {
		return !isCommand(comment.Body) && markerOf(comment.Body) == "" && !r.isApplied(r.commentSource(comment))
	}
	if !slices.ContainsFunc(r.comments(), isPlain) {
		return nil
	}
	existing, err := r.postedNotices()
	if err != nil {
		return err
	}
	questions, err := r.missionNotices(ctx)
	if err != nil {
		return err
	}
	for _, n := range questions {
		old, isPosted := existing[n.marker]
		if !isPosted || n.answer == nil {
			continue
		}
		comments := inOrder(r.threads[old.thread()])
		i := slices.IndexFunc(comments, func(comment *Comment) bool {
			follows := old.comment == nil || comment.ID > old.comment.ID
			return follows && isPlain(comment) && strings.EqualFold(comment.Author.Name, n.account)
		})
		if i >= 0 {
			err = cmp.Or(err, r.answer(ctx, *n.answer, comments[i]))
		}
	}
	return err
}

func (r *repoPoll) answer(ctx context.Context, request command.Request, comment *Comment) error {
	order := r.orderOf(comment)
	request.Text = comment.Body
	return r.obey(order, func() (string, error) { return r.execute(ctx, order, request) })
}
