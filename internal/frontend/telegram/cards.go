package telegram

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-telegram/bot/models"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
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

// button carries a command. A target that does not fit goes as its digest, so a button outlives the daemon.
func button(label, name, target string) []models.InlineKeyboardButton {
	data := "/" + name + " " + target
	if len(data) > maxData {
		data = "/" + name + " " + digest(target)
	}
	return []models.InlineKeyboardButton{{Text: document.Shorten(label, 60), CallbackData: data}}
}

// pressed returns the command behind a button.
func (t turn) pressed(data string) string {
	name, target := cutWord(data)
	if !strings.HasPrefix(target, "#") {
		return data
	}
	var targets []string
	for _, q := range t.Questions("") {
		targets = append(targets, string(q.ID))
	}
	all, _ := t.Find(control.Filter{Limit: -1}) // only a filter can be refused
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

func (t turn) usage(c command) string {
	usage := strings.TrimSpace("/" + c.name.In(t.Config.Language) + " " + c.target)
	if c.needsText {
		usage += t.Localize(" text")
	}
	return usage
}

func (t turn) help() note {
	lines := []string{t.Localize("Write me a mission: the first line is its name, and the rest its text.\n")}
	for _, c := range commands {
		lines = append(lines, t.usage(c)+" · "+c.description.In(t.Config.Language))
	}
	return note{text: strings.Join(lines, "\n")}
}

func icon(state mission.State) string {
	return map[mission.State]string{
		mission.Pending: "⚪", mission.InProgress: "🔵", mission.Blocked: "🔴", mission.Completed: "🟢",
		mission.Cancelled: "⚫",
	}[state]
}

func (t turn) more(n int) string { return t.Localize("… and %d more", n) }

func (t turn) list(words string) (n note, err error) {
	q := control.Filter{Text: words, Limit: maxListed}
	if words == "" {
		q.States = []string{string(mission.Pending), string(mission.InProgress), string(mission.Blocked)}
	}
	page, err := t.Find(q)
	if page.Total == 0 {
		return note{
			text: t.Localize("There are none. Write me one to start."),
		}, err
	}
	for _, m := range page.Missions {
		done, total := m.Progress()
		n.text += fmt.Sprintf("%s %s · %d/%d\n%s\n", icon(m.State), document.Shorten(m.Name, 100), done, total, m.ID)
		n.buttons = append(n.buttons, button(m.Name, "status", string(m.ID)))
	}
	if page.More {
		n.text += t.more(page.Total - maxListed)
	}
	return n, err
}

func (t turn) summary() note {
	lines := []string{"📊 Control de Misión"}
	for _, state := range mission.States.Names() {
		lines = append(lines,
			fmt.Sprintf("%s %s: %d", icon(mission.State(state)), state, t.Status.Counts[mission.State(state)]))
	}
	alerts := t.Alerts()
	lines = append(lines, t.Localize("💰 Zone %d: %g%% of the budget\n", t.Budget.Zone, t.Budget.Percent))
	for _, w := range t.Status.Agents[:min(len(t.Status.Agents), maxLines)] {
		state := t.Localize("free")
		if w.Busy {
			state = t.Localize("on %s", w.Working[0])
		}
		lines = append(lines, t.Localize("%s: %s; %d queued", w.Name, state, len(w.Pending)))
	}
	for i, alert := range alerts {
		if i == maxListed {
			lines = append(lines, t.more(len(alerts)-i))
			break
		}
		lines = append(lines, "⚠️ "+document.Shorten(t.tell(alert.Message), 200))
	}
	return note{
		text:    strings.Join(lines, "\n"),
		buttons: [][]models.InlineKeyboardButton{button(t.Localize("Missions"), "list", "")},
	}
}

func (t turn) card(id string) (n note, err error) {
	id = string(mission.ParseRef(id).Mission)
	m, err := t.Show(id)
	if err != nil {
		return n, err
	}
	lines := []string{icon(m.State) + " " + document.Shorten(m.Name, 200),
		fmt.Sprintf("%s · %s · %s", m.ID, m.State, m.Priority)}
	if !m.Deadline.IsZero() {
		lines[1] += " · " + m.Deadline.In(t.Config.Calendar.Zone).Format(time.DateOnly)
	}
	for _, text := range []string{m.Description, m.Block} {
		if text != "" {
			lines = append(lines, document.Shorten(text, 500))
		}
	}
	for _, d := range m.Diagnostics {
		lines = append(lines, "⚠️ "+t.tell(d.String()))
	}
	n.buttons = t.offers(mission.Ref{Mission: m.ID})
	for i, sub := range m.Subtasks {
		if i == maxLines {
			lines = append(lines, t.more(len(m.Subtasks)-i))
			break
		}
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s %s · %s: %s",
			icon(sub.State), sub.ID, sub.Assignee, document.Shorten(sub.Block, 200)), ": "))
		n.buttons = append(n.buttons, t.offers(mission.Ref{Mission: m.ID, Subtask: sub.ID})...)
	}
	n.text = strings.Join(lines, "\n")
	return n, nil
}

// offers has a button for each decision that waits for a person.
func (t turn) offers(ref mission.Ref) (buttons [][]models.InlineKeyboardButton) {
	it, err := t.Item(string(ref.Mission))
	if err != nil {
		return nil
	}
	verbs := t.Offers(t.person, it, ref.Subtask)
	for _, c := range commands {
		// A mission that is blocked by a subtask has the subtask's button.
		own := ref.Subtask != "" || c.verb != control.DoUnblock || it.Current != nil && it.Current.Block != ""
		if own && slices.Contains(verbs, c.verb) &&
			slices.Contains([]control.Verb{control.DoApprove, control.DoUnblock, control.DoConfirm}, c.verb) {
			name := c.name.In(t.Config.Language)
			buttons = append(buttons,
				button(strings.ToUpper(name[:1])+name[1:]+" "+string(ref.Subtask), c.name.String(), ref.String()))
		}
	}
	return buttons
}

func (t turn) question(q control.Message) note {
	about := strings.TrimSuffix(" · "+mission.Ref{Mission: q.Mission, Subtask: q.Subtask}.String(), " · ")
	return note{
		text: t.Localize("💬 %s asks %s%s\n%s", q.From, q.To, about,
			document.Shorten(q.Body, 1000)),
		buttons: [][]models.InlineKeyboardButton{button(t.Localize("Reply to %s", q.From), "reply", string(q.ID))},
	}
}

func (t turn) inbox() note {
	var notes []note
	for _, q := range t.Questions(t.person) {
		notes = append(notes, t.question(q))
	}
	if len(notes) == 0 {
		return note{text: t.Localize("No question waits for your answer.")}
	}
	return t.gather(notes)
}

// gather makes one message of many.
func (t turn) gather(notes []note) (all note) {
	for _, n := range notes[:min(len(notes), maxListed)] {
		all.text += cut(n.text, (maxText-100)/min(len(notes), maxListed)) + "\n\n"
		all.buttons = append(all.buttons, n.buttons[:min(len(n.buttons), 1)]...)
	}
	if len(notes) > maxListed {
		all.text += t.more(len(notes) - maxListed)
	}
	return all
}
