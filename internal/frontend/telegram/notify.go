package telegram

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"control-mision/internal/base/document"
	"control-mision/internal/core/live"
	"control-mision/internal/core/status"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/gitrepo"
)

const (
	// pollInterval is how often to look for alerts that come with no commit, such as a missed deadline.
	pollInterval = 30 * time.Second
	// sendGrace is how long a shutdown waits for the messages that are being sent.
	sendGrace = 3 * time.Second
	// maxSeparate is the most notifications that are sent one by one. More are combined in one message.
	maxSeparate = 3
)

// notified records what one person has been notified of. If it is lost, the active alerts are sent again.
type notified struct {
	Commit gitrepo.ID `json:"commit"`
	// Active has the digests of the alerts and questions that were open at that commit.
	Active map[string]bool `json:"standing"`
	Zone   partner.Zone    `json:"zone"`
}

func (b *Bot) notifiedPath() string {
	return filepath.Join(b.Live.Workspace.PrivateDir(), "telegram.json")
}

// loadNotified reads the record by Telegram user. One that is missing or damaged counts as empty.
func (b *Bot) loadNotified() (record map[int64]notified) {
	data, _ := os.ReadFile(b.notifiedPath())
	if err := json.Unmarshal(data, &record); err != nil || record == nil {
		return map[int64]notified{}
	}
	return record
}

func (b *Bot) saveNotified(record map[int64]notified) error {
	data, _ := json.Marshal(record) // it is plain data
	if err := os.WriteFile(b.notifiedPath()+".new", data, 0o666); err != nil {
		return err
	}
	return os.Rename(b.notifiedPath()+".new", b.notifiedPath())
}

func activeKey(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// notifyLoop notifies the people after each commit, and at every pollInterval.
func (b *Bot) notifyLoop(ctx context.Context) {
	record := b.loadNotified()
	for ctx.Err() == nil {
		wait, cancel := context.WithTimeout(ctx, pollInterval)
		s, err := b.Live.Read(ctx)
		if err == nil {
			b.notifyAll(ctx, s, record)
			_, err = b.Live.AwaitCommit(wait, s.Head.Commit)
		}
		if err != nil {
			<-wait.Done()
		}
		cancel()
	}
}

func (b *Bot) notifyAll(ctx context.Context, snapshot *live.Snapshot, record map[int64]notified) {
	// A message that a shutdown cuts short may have arrived, and would then be sent twice.
	stopping := ctx
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	unlink := context.AfterFunc(stopping, func() { time.AfterFunc(sendGrace, cancel) })
	defer unlink()
	people := slices.DeleteFunc(slices.Clone(snapshot.Trusted().People), func(p config.Person) bool {
		return p.Telegram == 0
	})
	for _, p := range people {
		// What is for someone whom the bot cannot reach goes to all.
		concerns := func(name string) bool {
			name, _ = snapshot.Member(name)
			return name == p.Name || !slices.ContainsFunc(people, func(other config.Person) bool { return other.Name == name })
		}
		s := session{Snapshot: snapshot, person: p.Name}
		messages, now := s.notifications(ctx, record[p.Telegram], concerns)
		if len(messages) > maxSeparate {
			messages = []outgoing{s.combine(messages)}
		}
		// A refusal would be the same the next time, unlike a failure of the network.
		failed := false
		for _, out := range messages {
			err := b.send(ctx, destination{chat: p.Telegram}, out)
			if err != nil && !errors.Is(err, bot.ErrorForbidden) && !errors.Is(err, bot.ErrorBadRequest) {
				failed = true
				break
			}
		}
		if !failed && !reflect.DeepEqual(record[p.Telegram], now) {
			record[p.Telegram] = now
			if err := b.saveNotified(record); err != nil {
				b.warn("record", "what Telegram was told cannot be recorded, and may be told again", "error", err.Error())
			}
		}
	}
}

// notifications returns what is new since a person was last notified. An alert that came and went in between is not
// sent.
func (s session) notifications(
	ctx context.Context, before notified, concerns func(name string) bool,
) (messages []outgoing, now notified) {
	now = notified{Commit: s.Head.Commit, Active: map[string]bool{}, Zone: s.Budget.Zone}
	for _, alert := range s.Alerts() {
		heading := s.alertHeading(alert.Kind)
		if heading == "" || !concerns(alert.For) {
			continue
		}
		key := activeKey(alert.Kind + alert.Message.String())
		now.Active[key] = true
		if !before.Active[key] {
			ref := mission.Ref{Mission: alert.Mission, Subtask: alert.Subtask}
			messages = append(messages, s.missionNotice(heading, ref, s.translate(alert.Message), len(messages) < maxListed))
		}
	}
	for _, q := range s.Questions(s.person) {
		key := activeKey(string(q.ID))
		now.Active[key] = true
		if !before.Active[key] {
			messages = append(messages, s.question(q))
		}
	}
	if before.Commit == "" {
		return messages, now
	}
	if now.Zone != before.Zone {
		messages = append(messages, outgoing{
			text: s.Localize("💰 The budget goes from zone %d to zone %d: %g%% is used.",
				before.Zone, now.Zone, s.Budget.Percent),
		})
	}
	entries, err := s.Since(ctx, before.Commit)
	if err != nil && !errors.Is(err, live.ErrDiverged) {
		now.Commit = before.Commit
	}
	for _, e := range entries {
		if e.Subtask != "" || e.Event != mission.Complete {
			continue
		}
		if m, err := s.Show(string(e.Mission)); err == nil && m.State == mission.Completed && concerns(m.Responsible()) {
			messages = append(messages,
				s.missionNotice("🟢 "+s.Localize("Completed"), mission.Ref{Mission: m.ID}, string(m.ID), false))
		}
	}
	return messages, now
}

// alertHeading is empty for the kinds of alert that are not notified.
func (s session) alertHeading(kind string) string {
	return map[string]string{
		"blocked":             "🔴 " + s.Localize("alert|Blocked"),
		status.AlertEscalated: "🔴 " + s.Localize("A person is needed"),
		"overdue":             "⏰ " + s.Localize("Overdue"),
		"at-risk":             "⏰ " + s.Localize("Deadline at risk"),
		"unconfirmed":         "✋ " + s.Localize("Waits for confirmation"),
		partner.CodeZone:      "💰 " + s.Localize("Waits for budget"),
	}[kind]
}

// missionNotice is a notification about a mission, with a button that shows it.
func (s session) missionNotice(heading string, ref mission.Ref, text string, actionable bool) outgoing {
	out := outgoing{text: heading + "\n" + document.Shorten(text, 1000)}
	it, err := s.Item(string(ref.Mission))
	if err != nil || it.Current == nil {
		return out
	}
	out.text = heading + ": " + document.Shorten(it.Current.Name, 200) + "\n" + document.Shorten(text, 1000)
	out.buttons = [][]models.InlineKeyboardButton{button(s.Localize("Show %s", it.ID()), "status", string(it.ID()))}
	if actionable {
		out.buttons = append(s.decisionButtons(ref), out.buttons...)
	}
	return out
}
