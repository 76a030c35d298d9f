package runs

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/reconcile"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	plans "control-mision/internal/rules/plan"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

func briefName(task mission.Ref, run string) string {
	return fmt.Sprintf("%s--%s--%s.md", task.Mission, task.Subtask, run)
}

// brief is what a partner that works on its own finds in its inbox.
func brief(a *Attempt) gitrepo.Change {
	root, name := &document.Node{Kind: document.Map}, briefName(a.Task, a.Run)
	for _, pair := range [][2]string{{"tarea", a.Task.String()}, {"ejecucion", a.Run}, {"agente", a.Agent}} {
		root.Set(a.View.Spell(i18n.Terms(pair[0])), document.Text(pair[1]))
	}
	how := a.View.Localize(
		"When you finish, drop your report at ../outbox/%s, or run: mision task done %s --result \"…\"\nIf you cannot go on, put \"status: blocked\" in the report's frontmatter.",
		name,
		a.Task,
	)
	if a.Subtask.Plans != "" {
		how = plans.Instructions(&a.View.Rules, a.Mission, a.Subtask.Plans) + "\n\n" + how
	}
	return gitrepo.Change{
		Path: path.Join(partner.Dir, a.Partner, "inbox", name), Data: document.New(root, a.briefText()+"\n\n"+how+"\n"),
	}
}

// briefText is the task, with the results that it builds on.
func (a *Attempt) briefText() string {
	m, sub := a.Mission, a.Subtask
	parts := []string{fmt.Sprintf("# %s (%s)", sub.Name, a.Task), sub.Description, sub.Action}
	add := func(title, text string) {
		if strings.TrimSpace(text) != "" {
			parts = append(parts, "## "+title+"\n\n"+strings.TrimSpace(text))
		}
	}
	if len(sub.Criteria) > 0 {
		add(a.View.Localize("Criteria"), "- "+strings.Join(sub.Criteria, "\n- "))
	}
	goal := m.Name
	if m.Description != document.FirstParagraph(m.Body) {
		goal += "\n\n" + m.Description
	}
	add(a.View.Localize("The mission"), goal+"\n\n"+m.Body)
	task, _ := loadTask(a.View, m, a.View.ByID[m.ID].Path, &sub) // a delivery that cannot be read leaves its start
	results := task.ResultsSection()
	var texts []string
	for _, entry := range results.Entries {
		texts = append(texts, entry.Text)
	}
	add(results.Title, strings.Join(texts, "\n"))
	add(a.View.Localize("A note for you"), task.Originals[sub.Note].Text)
	add(a.View.Localize("The last attempt failed"), task.Originals[sub.LastFailure].Text)
	return mission.Clean(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n"))
}

// CollectReports completes the subtasks whose reports are in an outbox, once each file has been quiet.
func CollectReports(ctx context.Context, s *state.View, debouncer *reconcile.Debouncer, report *reconcile.Report) {
	for _, task := range s.Active() {
		p := partner.Find(s.Partners, task.Partner)
		if p == nil || p.Kind != partner.Outbox {
			continue
		}
		dir := path.Join(partner.Dir, p.Name, "outbox")
		entries, _ := os.ReadDir(s.Workspace.Abs(dir)) // with no folder there is no report
		entries, copies := s.Workspace.WithoutCopies(dir, entries)
		addProblems(report, copies)
		for _, e := range entries {
			file := dir + "/" + e.Name()
			committed, _ := s.Workspace.Find(s.Head.Commit, file)
			earlier := committed.ID != "" && !strings.Contains(e.Name(), task.Run)
			if workspace.IsScratch(e.Name()) || earlier && task.Attempt > 1 {
				continue
			}
			source := s.Workspace.ReadFile(file)
			d, problems := readReport(e.Name(), source)
			if earlier && !d.about(task) && strings.Count(e.Name(), "--") >= 2 {
				continue // it is another run's, and was dealt with then
			}
			addProblems(report, problems.In(file))
			if problems.Failed() || !d.about(task) || strings.TrimSpace(d.Record.Text) == "" {
				continue
			}
			if quiet := source.Modified.Add(min(s.Config.Timeouts.Settle, time.Second)); debouncer != nil &&
				time.Until(quiet) > 0 && time.Until(quiet) <= time.Second {
				report.Again = state.Earliest(report.Again, quiet)
				continue
			}
			d.Record.Claim = coderepo.Claim{
				Run:      task.Run,
				Task:     task.Ref(),
				Attempt:  task.Attempt,
				Agent:    task.StartedBy,
				Partner:  p.Name,
				Tier:     p.Tier,
				Reserved: s.Config.Budget.Reserve,
			}
			d.Record.Ended = s.Store.Now()
			d.Record.Enclosed = []gitrepo.Change{{Path: file, Data: source.Data}}
			made, err := RecordResult(ctx, s.Store, &d.Record)
			report.Add(made, err)
			break
		}
	}
}

// addProblems adds the problems that a report lacks. An outbox is read once for each subtask that its partner holds.
func addProblems(r *reconcile.Report, problems document.Diagnostics) {
	for _, problem := range problems {
		if !slices.Contains(r.Diagnostics, problem) {
			r.Diagnostics = append(r.Diagnostics, problem)
		}
	}
}

// DelegateOrders makes a quick mission of each order that a person has addressed to a partner.
func DelegateOrders(ctx context.Context, s *state.View, report *reconcile.Report) {
	orders, err := ordersToPartners(s)
	report.Add(nil, err)
	for _, m := range orders {
		p := partner.Find(s.Partners, m.To)
		id := mission.ID(s.Spell("orden") + "-" + document.Slug(string(m.ID), 80))
		if s.ByID[id] != nil {
			continue
		}
		text := strings.TrimSpace(m.Expectation + "\n\n" + m.Context + "\n\n" + m.Body)
		result, err := command.Do(ctx, s.Store, command.Request{
			Verb:   command.DoCreate,
			Caller: state.As(m.From),
			Draft:  quickDraft(s, text, &mission.Delegation{To: p.Name}).WithID(id),
			Event:  &command.ExternalEvent{Source: "message/" + string(m.ID), Time: cmp.Or(m.SentAt, s.Store.Now())},
		})
		report.Add(cmp.Or(result, &command.Result{}).Commits, err)
	}
}

// ordersToPartners lists, oldest first, the orders that people have written to a partner.
func ordersToPartners(s *state.View) (orders []state.Message, err error) {
	var boxes []*state.Mailbox
	s.Store.WithCache(func() { boxes, err = s.Mailboxes() })
	for _, box := range boxes {
		for _, file := range box.Files {
			if file.Message == nil || file.Message.Kind != message.Order {
				continue
			}
			m := s.MessageOf(file.Message, file.Path, false)
			if _, member := s.Member(m.To); !member && partner.Find(s.Partners, m.To) != nil && !s.IsAgent(m.From) {
				orders = append(orders, m)
			}
		}
	}
	slices.SortStableFunc(orders, func(a, b state.Message) int { return message.Compare(&a.Message, &b.Message) })
	return orders, err
}
