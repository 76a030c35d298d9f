package render

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"control-mision/internal/core/state"
	"control-mision/internal/core/team"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/partner"
	"control-mision/internal/store/trust"
)

func partnerState(p team.Partner) ui.Span {
	return map[string]ui.Style{
		"ready": ui.Green, "disabled": ui.Dim, "down": ui.Red, "untrusted": ui.Yellow, "over-budget": ui.Yellow,
	}[p.Status].Of(p.Status)
}

// Partners lists partners.
func (r *Renderer) Partners(partners []team.Partner) {
	t := &ui.Table{Header: []string{"PARTNER", "KIND", "TIER", "STATUS", "RUNS", "MODEL", ""}}
	for _, p := range partners {
		t.Add(ui.Bold.Of(p.Name), ui.Plain.Of(string(p.Kind)), ui.Plain.Of(string(p.Tier)), partnerState(p),
			ui.Plain.Of(strings.TrimLeft(fmt.Sprint(p.Running), "0")), ui.Plain.Of(p.Model), ui.Dim.Of(p.Reason.String()))
	}
	r.Out.Table(t)
}

func priceText(p *partner.Price) string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf("$%g in, $%g cached, $%g out, a million tokens", p.In, p.Cached, p.Out)
}

// Budget prints the budget's zone, what is spent, and the partners.
func (r *Renderer) Budget(st *team.PartnerStatus) {
	tone := map[partner.Zone]ui.Style{
		partner.Open: ui.Green, partner.PreferCheap: ui.Cyan, partner.LocalOnly: ui.Yellow, partner.Stopped: ui.Alarm,
	}[st.Zone]
	r.Out.Spans(tone.Of(fmt.Sprintf("Zone %d", st.Zone)), ui.Plain.Of(": "+st.Zone.Meaning().String()))
	facts, limits := &ui.Table{Indent: "  "}, []string{}
	if st.TokenLimit > 0 {
		limits = append(limits, fmt.Sprintf("%d tokens", st.TokenLimit))
	}
	if st.USDLimit > 0 {
		limits = append(limits, fmt.Sprintf("$%.2f", st.USDLimit))
	}
	if len(limits) == 0 {
		facts.Add(ui.Dim.Of("budget"), ui.Plain.Of(`none; set "budget" in control-mision/config.yaml`))
	} else {
		percent := strconv.FormatFloat(st.Percent, 'f', -1, 64)
		facts.Add(ui.Dim.Of("budget"),
			tone.Of(fmt.Sprintf("%s%% of %s a %s", percent, strings.Join(limits, " or "), st.Window)))
	}
	facts.Add(ui.Dim.Of("spent"), ui.Plain.Of(fmt.Sprintf("%d tokens, $%.2f", st.Spent, st.USD)))
	facts.Add(ui.Dim.Of("reserved"), ui.Plain.Of(fmt.Sprintf("%d tokens, $%.2f", st.Reserved, st.ReservedUSD)))
	facts.Add(ui.Dim.Of("local"), ui.Plain.Of(fmt.Sprintf("%d tokens, not budgeted", st.LocalTokens)))
	facts.Add(ui.Dim.Of("resets"), ui.Plain.Of(st.ResetsAt.Format(minutes+" MST")))
	r.Out.Table(facts)
	for _, w := range st.Warnings {
		r.Out.Spans(ui.Yellow.Of("warning: "), ui.Plain.Of(w.Message.String()))
		r.Out.Spans(ui.Dim.Of("  " + w.Hint.String()))
	}
	r.Out.Line("")
	r.Partners(st.Partners)
}

// Runs lists the subtasks that have a run under way.
func (r *Renderer) Runs(tasks []*state.Task, zone *time.Location) {
	t := &ui.Table{Header: []string{"TASK", "AGENT", "PARTNER", "ATTEMPT", "SINCE", "NAME"}}
	for _, task := range tasks {
		t.Add(ui.Bold.Of(task.Ref().String()), ui.Plain.Of(task.StartedBy), ui.Plain.Of(task.Partner),
			ui.Plain.Of(fmt.Sprint(task.Attempt)),
			ui.Plain.Of(task.StartedAt.In(zone).Format(minutes)), ui.Plain.Of(task.Name))
	}
	r.Out.Table(t)
	if len(tasks) == 0 {
		r.Err.Line("No run is under way.")
	}
}

// Partner prints one partner, and the changes to it that this machine does not trust yet.
func (r *Renderer) Partner(p team.Partner, untrusted []trust.Change) {
	r.Out.Spans(ui.Bold.Of(p.Name), ui.Plain.Of(" is "), partnerState(p),
		ui.Dim.Of(strings.TrimSuffix(": "+p.Reason.String(), ": ")))
	r.Out.Table(ui.FactTable([][2]string{
		{"about", p.Description}, {"kind", string(p.Kind)}, {"tier", string(p.Tier)},
		{"expertise", strings.Join(p.Expertise, ", ")},
		{"model", p.Model}, {"url", p.URL}, {"command", strings.Join(p.Command, " ")},
		{"price", priceText(p.Price)}, {"file", r.Out.Path(p.Path)},
	}...))
	if p.Status == "down" {
		r.Out.Hint(fmt.Sprintf(`"mision partner test %s" says how to mend that`, p.Name))
	}
	if len(untrusted) > 0 {
		r.Out.Line("")
		r.Changes(untrusted)
		r.Out.Line(`This machine has not accepted that yet. Runs are paused until you do, with "mision trust".`)
	}
}
