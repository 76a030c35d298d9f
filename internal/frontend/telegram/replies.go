package telegram

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-telegram/bot/models"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/command"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

const (
	// maxData is Telegram's limit on what a button carries, in bytes.
	maxData = 64
	// maxListed keeps a list to about one screen of a phone.
	maxListed = 10
	maxLines  = 30
)

func digest(target string) string { return fmt.Sprintf("#%.12x", sha256.Sum256([]byte(target))) }

// button makes a row with one button that carries a command. A target that is too long is replaced by its digest, so
// that the button needs no state in the daemon.
func button(label, name, target string) []models.InlineKeyboardButton {
	data := "/" + name + " " + target
	if len(data) > maxData {
		data = "/" + name + " " + digest(target)
	}
	return []models.InlineKeyboardButton{{Text: document.Shorten(label, 60), CallbackData: data}}
}

// buttonCommand returns the command behind a button.
func (s session) buttonCommand(data string) string {
	name, target := cutWord(data)
	if !strings.HasPrefix(target, "#") {
		return data
	}
	var targets []string
	for _, q := range s.Questions("") {
		targets = append(targets, string(q.ID))
	}
	all, _ := s.Find(state.Query{Limit: -1}) // only a filter can be refused
	for _, m := range all.Missions {
		targets = append(targets, string(m.ID))
		for i := range m.Subtasks {
			targets = append(targets, mission.Ref{Mission: m.ID, Subtask: m.Subtasks[i].ID}.String())
		}
	}
	if i := slices.IndexFunc(targets, func(candidate string) bool { return digest(candidate) == target }); i >= 0 {
		return name + " " + targets[i]
	}
	return data
}

func (s session) usage(c botCommand) string {
	usage := strings.TrimSpace("/" + c.name.In(s.Config.Language) + " " + c.target)
	if c.needsText {
		usage += s.Localize(" text")
	}
	return usage
}

func (s session) help() outgoing {
	lines := []string{s.Localize("Write me a mission: the first line is its name, and the rest its text.\n")}
	for _, c := range commands {
		lines = append(lines, s.usage(c)+" · "+c.description.In(s.Config.Language))
	}
	return outgoing{text: strings.Join(lines, "\n")}
}

var stateIcons = map[mission.State]string{
	mission.Pending: "⚪", mission.InProgress: "🔵", mission.Blocked: "🔴", mission.Completed: "🟢",
	mission.Cancelled: "⚫",
}

func (s session) more(n int) string { return s.Localize("… and %d more", n) }

func (s session) list(words string) (out outgoing, err error) {
	q := state.Query{Text: words, Limit: maxListed}
	if words == "" {
		q.States = []string{string(mission.Pending), string(mission.InProgress), string(mission.Blocked)}
	}
	page, err := s.Find(q)
	if page.Total == 0 {
		return outgoing{
			text: s.Localize("There are none. Write me one to start."),
		}, err
	}
	for _, m := range page.Missions {
		done, total := m.Progress()
		out.text += fmt.Sprintf("%s %s · %d/%d\n%s\n", stateIcons[m.State], document.Shorten(m.Name, 100), done, total, m.ID)
		out.buttons = append(out.buttons, button(m.Name, "status", string(m.ID)))
	}
	if page.More {
		out.text += s.more(page.Total - maxListed)
	}
	return out, err
}

// summary shows the state of the whole workspace.
func (s session) summary() outgoing {
	lines := []string{"📊 Control de Misión"}
	for _, state := range mission.States.Names() {
		lines = append(
			lines,
			fmt.Sprintf(
				"%s %s: %d",
				stateIcons[mission.State(state)],
				s.Spell(i18n.Terms(state)),
				s.Status.Counts[mission.State(state)],
			),
		)
	}
	alerts := s.Alerts()
	lines = append(lines, s.Localize("💰 Zone %d: %g%% of the budget\n", s.Budget.Zone, s.Budget.Percent))
	for _, w := range s.Status.Agents[:min(len(s.Status.Agents), maxLines)] {
		state := s.Localize("free")
		if w.Busy {
			state = s.Localize("on %s", w.Working[0])
		}
		lines = append(lines, s.Localize("%s: %s; %d queued", w.Name, state, len(w.Pending)))
	}
	for i, alert := range alerts {
		if i == maxListed {
			lines = append(lines, s.more(len(alerts)-i))
			break
		}
		lines = append(lines, "⚠️ "+document.Shorten(s.translate(alert.Message), 200))
	}
	return outgoing{
		text:    strings.Join(lines, "\n"),
		buttons: [][]models.InlineKeyboardButton{button(s.Localize("Missions"), "list", "")},
	}
}

// missionCard shows a mission with its subtasks.
func (s session) missionCard(id string) (out outgoing, err error) {
	id = string(mission.ParseRef(id).Mission)
	m, err := s.Show(id)
	if err != nil {
		return out, err
	}
	lines := []string{stateIcons[m.State] + " " + document.Shorten(m.Name, 200),
		s.Localize("%s · %s · %s", m.ID, m.State, m.Priority)}
	if !m.Deadline.IsZero() {
		lines[1] += " · " + m.Deadline.In(s.Config.Calendar.Zone).Format(time.DateOnly)
	}
	for _, text := range []string{m.Description, m.Block} {
		if text != "" {
			lines = append(lines, document.Shorten(text, 500))
		}
	}
	for _, d := range m.Diagnostics {
		lines = append(lines, "⚠️ "+s.translate(d.Text()))
	}
	out.buttons = s.decisionButtons(mission.Ref{Mission: m.ID})
	for i, sub := range m.Subtasks {
		if i == maxLines {
			lines = append(lines, s.more(len(m.Subtasks)-i))
			break
		}
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s %s · %s: %s",
			stateIcons[sub.State], sub.ID, sub.Assignee, document.Shorten(sub.Block, 200)), ": "))
		out.buttons = append(out.buttons, s.decisionButtons(mission.Ref{Mission: m.ID, Subtask: sub.ID})...)
	}
	out.text = strings.Join(lines, "\n")
	return out, nil
}

// decisionButtons returns a button for each decision that waits for a person.
func (s session) decisionButtons(ref mission.Ref) (buttons [][]models.InlineKeyboardButton) {
	it, err := s.Item(string(ref.Mission))
	if err != nil {
		return nil
	}
	decisions := []command.Verb{command.DoApprove, command.DoUnblock, command.DoConfirm}
	for _, c := range commands {
		// A mission that is blocked by a subtask has the subtask's button.
		own := ref.Subtask != "" || c.verb != command.DoUnblock || it.Current != nil && it.Current.Block != ""
		if own && slices.Contains(decisions, c.verb) && s.Offers(s.person, it, ref.Subtask, c.verb) {
			name := c.name.In(s.Config.Language)
			buttons = append(buttons,
				button(strings.ToUpper(name[:1])+name[1:]+" "+string(ref.Subtask), c.name.String(), ref.String()))
		}
	}
	return buttons
}

func (s session) question(q state.Message) outgoing {
	about := strings.TrimSuffix(" · "+mission.Ref{Mission: q.Mission, Subtask: q.Subtask}.String(), " · ")
	return outgoing{
		text: s.Localize("💬 %s asks %s%s\n%s", q.From, q.To, about,
			document.Shorten(q.Body, 1000)),
		buttons: [][]models.InlineKeyboardButton{button(s.Localize("Reply to %s", q.From), "reply", string(q.ID))},
	}
}

func (s session) inbox() outgoing {
	var messages []outgoing
	for _, q := range s.Questions(s.person) {
		messages = append(messages, s.question(q))
	}
	if len(messages) == 0 {
		return outgoing{text: s.Localize("No question waits for your answer.")}
	}
	return s.combine(messages)
}

// combine joins several messages into one.
func (s session) combine(messages []outgoing) (all outgoing) {
	for _, out := range messages[:min(len(messages), maxListed)] {
		all.text += truncate(out.text, (maxText-100)/min(len(messages), maxListed)) + "\n\n"
		all.buttons = append(all.buttons, out.buttons[:min(len(out.buttons), 1)]...)
	}
	if len(messages) > maxListed {
		all.text += s.more(len(messages) - maxListed)
	}
	return all
}
