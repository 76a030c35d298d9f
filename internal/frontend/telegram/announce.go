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
	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/gitrepo"
)

const (
	// lookEvery is for what the time alone brings about, such as a deadline.
	lookEvery = 30 * time.Second
	// sendGrace is how long a shutdown waits for the messages that are being sent.
	sendGrace = 3 * time.Second
	// maxApart is the most that are sent one by one. More at once go as one message.
	maxApart = 3
)

// told is what one person has been told. If it is lost, what still stands is told again.
type told struct {
	Commit gitrepo.ID `json:"commit"`
	// Standing has the digests of the alerts and questions that stood then.
	Standing map[string]bool `json:"standing"`
	Zone     partner.Zone    `json:"zone"`
}

func (b *Bot) toldPath() string {
	return filepath.Join(b.Live.Workspace().PrivateDir(), "telegram.json")
}

func (b *Bot) announce(ctx context.Context) {
	record := map[int64]told{}
	if data, err := os.ReadFile(b.toldPath()); err != nil || json.Unmarshal(data, &record) != nil || record == nil {
		record = map[int64]told{}
	}
	for ctx.Err() == nil {
		wait, cancel := context.WithTimeout(ctx, lookEvery)
		s, err := b.Live.Read(ctx)
		if err == nil {
			b.tellAll(ctx, s, record)
			_, err = b.Live.AwaitCommit(wait, s.Head.Commit)
		}
		if err != nil {
			<-wait.Done()
		}
		cancel()
	}
}

func (b *Bot) tellAll(ctx context.Context, s *control.Snapshot, record map[int64]told) {
	// A message that a shutdown cuts short may have arrived, and would then be told twice.
	stopping := ctx
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(stopping, func() { time.AfterFunc(sendGrace, cancel) })()
	people := slices.DeleteFunc(slices.Clone(s.Trusted().People), func(p config.Person) bool { return p.Telegram == 0 })
	for _, p := range people {
		// What is for someone whom the bot cannot reach goes to all.
		concerns := func(name string) bool {
			name, _ = s.Member(name)
			return name == p.Name || !slices.ContainsFunc(people, func(other config.Person) bool { return other.Name == name })
		}
		t := turn{Snapshot: s, person: p.Name}
		notes, now := t.news(ctx, record[p.Telegram], concerns)
		if len(notes) > maxApart {
			notes = []note{t.gather(notes)}
		}
		// A refusal would be the same the next time, unlike a failure of the network.
		failed := slices.ContainsFunc(notes, func(n note) bool {
			err := b.send(ctx, p.Telegram, n)
			return err != nil && !errors.Is(err, bot.ErrorForbidden) && !errors.Is(err, bot.ErrorBadRequest)
		})
		if !failed && !reflect.DeepEqual(record[p.Telegram], now) {
			record[p.Telegram] = now
			data, _ := json.Marshal(record) // it is plain data
			if err := errors.Join(os.WriteFile(b.toldPath()+".new", data, 0o666),
				os.Rename(b.toldPath()+".new", b.toldPath())); err != nil {
				b.warn("record", "what Telegram was told cannot be recorded, and may be told again", "error", err.Error())
			}
		}
	}
}

// news compares what stands with what a person was told, so what came and went while nobody looked is not told.
func (t turn) news(ctx context.Context, before told, concerns func(name string) bool) (notes []note, now told) {
	now = told{Commit: t.Head.Commit, Standing: map[string]bool{}, Zone: t.Budget.Zone}
	isNew := func(what string) bool {
		key := fmt.Sprintf("%.8x", sha256.Sum256([]byte(what)))
		now.Standing[key] = true
		return !before.Standing[key]
	}
	for _, alert := range t.Alerts() {
		if heading := t.heading(alert.Kind); heading != "" && concerns(alert.For) && isNew(alert.Kind+alert.Message) {
			notes = append(notes, t.about(heading, mission.Ref{Mission: alert.Mission, Subtask: alert.Subtask},
				t.tell(alert.Message), len(notes) < maxListed))
		}
	}
	for _, q := range t.Questions(t.person) {
		if isNew(string(q.ID)) {
			notes = append(notes, t.question(q))
		}
	}
	if before.Commit == "" {
		return notes, now
	}
	if now.Zone != before.Zone {
		notes = append(notes, note{
			text: t.Localize("💰 The budget goes from zone %d to zone %d: %g%% is used.",
				before.Zone, now.Zone, t.Budget.Percent),
		})
	}
	entries, err := t.Since(ctx, before.Commit)
	if err != nil && !errors.Is(err, control.ErrDiverged) {
		now.Commit = before.Commit
	}
	for _, e := range entries {
		if e.Subtask != "" || e.Event != mission.Complete {
			continue
		}
		if m, err := t.Show(string(e.Mission)); err == nil && m.State == mission.Completed && concerns(m.Responsible()) {
			notes = append(notes,
				t.about("🟢 "+t.Localize("Completed"), mission.Ref{Mission: m.ID}, string(m.ID), false))
		}
	}
	return notes, now
}

// heading is empty for the kinds of alert that are not announced.
func (t turn) heading(kind string) string {
	return map[string]string{
		"blocked":              "🔴 " + t.Localize("alert|Blocked"),
		control.AlertEscalated: "🔴 " + t.Localize("A person is needed"),
		"overdue":              "⏰ " + t.Localize("Overdue"),
		"at-risk":              "⏰ " + t.Localize("Deadline at risk"),
		"unconfirmed":          "✋ " + t.Localize("Waits for confirmation"),
		partner.CodeZone:       "💰 " + t.Localize("Waits for budget"),
	}[kind]
}

func (t turn) about(heading string, ref mission.Ref, text string, actionable bool) note {
	n := note{text: heading + "\n" + document.Shorten(text, 1000)}
	it, err := t.Item(string(ref.Mission))
	if err != nil || it.Current == nil {
		return n
	}
	n.text = heading + ": " + document.Shorten(it.Current.Name, 200) + "\n" + document.Shorten(text, 1000)
	n.buttons = [][]models.InlineKeyboardButton{button(t.Localize("Show %s", it.ID()), "status", string(it.ID()))}
	if actionable {
		n.buttons = append(t.offers(ref), n.buttons...)
	}
	return n
}
