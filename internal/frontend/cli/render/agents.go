package render

import (
	"fmt"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/runs"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/core/team"
	"control-mision/internal/frontend/cli/ui"
	"control-mision/internal/rules/agent"
)

// Profiles lists agents.
func (r *Renderer) Profiles(profiles []state.Profile) {
	if len(profiles) == 0 {
		r.Err.Line(`There are none. Add one with "mision agent create", or a team with "mision init --pack bach".`)
	}
	t := &ui.Table{Header: []string{"AGENT", "TYPE", "UNDER", "DESCRIPTION"}}
	for _, p := range profiles {
		t.Add(ui.Bold.Of(p.Label()), ui.Plain.Of(string(p.Kind)), ui.Plain.Of(strings.Join(p.Bosses, ", ")),
			ui.Plain.Of(document.Shorten(p.Description, 160)))
	}
	r.Out.Table(t)
}

// Profile prints one agent's profile.
func (r *Renderer) Profile(p state.Profile) {
	commas := func(items []string) string { return strings.Join(items, ", ") }
	voice, turns := "", ""
	if p.Voice != nil {
		voice = p.Voice.Path
	}
	if p.Runtime.MaxTurns > 0 {
		turns = strconv.Itoa(p.Runtime.MaxTurns)
	}
	r.Out.Spans(ui.Bold.Of(p.Label()))
	r.Out.Line(p.Description + "\n")
	r.Out.Table(ui.FactTable([][2]string{
		{"type", string(p.Kind)},
		{"version", p.Version},
		{"character", p.Character},
		{"persona", voice},
		{
			"handles",
			i18n.Terms(commas(agent.Roster{p.Agent}.Works())).String(),
		},
		{"keywords", commas(p.Keywords)},
		{"skills", commas(p.Skills)},
		{"experts", commas(p.Experts)},
		{"under", commas(p.Bosses)},
		{"partner", p.Runtime.Partner},
		{"model", p.Runtime.Model},
		{"max turns", turns},
		{"tools", commas(p.Runtime.Tools)},
		{"file", p.Path},
		{"concept", p.Concept},
		{"private data", p.UserDir},
	}...))
	var synergies []string
	for _, s := range p.Synergies {
		synergies = append(synergies, strings.TrimSuffix(s.With+": "+s.Why, ": "))
	}
	for _, list := range []struct {
		title string
		items []string
	}{{"Capabilities", p.Capabilities}, {"Limitations", p.Limitations}, {"Protocols", p.Protocols},
		{"Synergies", synergies}} {
		if len(list.items) > 0 {
			r.Out.Spans(ui.Bold.Of("\n" + list.title))
			r.Out.Line("  - " + strings.Join(list.items, "\n  - "))
		}
	}
}

// AgentStatuses prints who is free and who is busy.
func (r *Renderer) AgentStatuses(statuses []status.AgentStatus) {
	var loads []status.Workload
	for _, status := range statuses {
		if status.DisplayName != "" {
			status.Name += " [" + status.DisplayName + "]"
		}
		loads = append(loads, status.Workload)
	}
	t := teamTable(loads)
	t.Indent = ""
	r.Out.Table(t)
}

// Queue prints one agent's status and subtasks.
func (r *Renderer) Queue(current status.AgentStatus) {
	r.AgentStatuses([]status.AgentStatus{current})
	ready, t := map[string]bool{}, &ui.Table{Indent: "  "}
	for _, ref := range current.Working {
		t.Add(ui.Cyan.Of("working"), ui.Plain.Of(ref))
	}
	for _, ref := range current.Ready {
		ready[ref] = true
		t.Add(ui.Green.Of("ready"), ui.Plain.Of(ref))
	}
	for _, ref := range current.Pending {
		if !ready[ref] {
			t.Add(ui.Dim.Of("waiting"), ui.Plain.Of(ref))
		}
	}
	r.Out.Table(t)
}

// PromptParts lists the parts of a prompt, with the size and source of each.
func (r *Renderer) PromptParts(p *runs.SystemPrompt) {
	t := &ui.Table{Header: []string{"PART", "BYTES", "COMPACTED", "SOURCE"}}
	for _, part := range p.Parts {
		compacted := ""
		if part.Summarised+part.Omitted > 0 {
			compacted = fmt.Sprintf("%d summarised, %d left out", part.Summarised, part.Omitted)
		}
		t.Add(ui.Bold.Of(strings.TrimSuffix(string(part.Kind)+": "+part.Title, ": ")),
			ui.Plain.Of(fmt.Sprintf("%6d", part.Size)), ui.Yellow.Of(compacted), ui.Plain.Of(part.Source))
	}
	t.Add(ui.Bold.Of("total"), ui.Plain.Of(fmt.Sprintf("%6d", p.Size)), ui.Span{}, ui.Span{})
	r.Out.Table(t)
}

// Skills lists skills.
func (r *Renderer) Skills(skills []team.SkillInfo) {
	if len(skills) == 0 {
		r.Err.Line(`There are none. Add one with "mision skill create" or "mision skill import".`)
	}
	t := &ui.Table{Header: []string{"SKILL", "VERSION", "DESCRIPTION"}}
	for _, s := range skills {
		t.Add(ui.Bold.Of(s.Name), ui.Plain.Of(s.Version), ui.Plain.Of(document.Shorten(s.Description, 160)))
	}
	r.Out.Table(t)
}

// Skill prints a skill and its instructions.
func (r *Renderer) Skill(s team.SkillInfo) {
	r.Out.Spans(ui.Bold.Of(s.Name))
	r.Out.Line(s.Description + "\n")
	r.Out.Table(ui.FactTable([][2]string{
		{"version", s.Version}, {"used by", strings.Join(s.Agents, ", ")}, {"file", s.Path},
		{"beside it", strings.Join(s.Files, ", ")},
	}...))
	r.Out.Line("\n" + strings.TrimSpace(s.Body))
}
