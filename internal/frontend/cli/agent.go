package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
	"control-mision/internal/rules/agent"
	"control-mision/internal/store/workspace"
)

func (a *App) teamCommands() []*cobra.Command {
	return []*cobra.Command{a.agentCommand(), a.skillCommand(), a.docCommand()}
}

func (a *App) agentCommand() *cobra.Command {
	return group("agent", "List, create and rename agents, and print their prompts",
		a.agentList(), a.agentExperts(), a.agentInfo(), a.agentStatus(), a.agentPrompt(), a.agentCreate(), a.agentRename(),
		a.agentInit(), a.agentMigrate())
}

func agentNames(s *control.Survey, _ string) (names []string) {
	for _, one := range s.Agents {
		names = append(names, cobra.CompletionWithDesc(one.Name, one.DisplayName))
	}
	return names
}

func agentsOrAll(s *control.Survey, typed string) []string {
	return append(agentNames(s, typed), "all")
}

// withDirectory runs a command that needs the catalog and no mission.
func (a *App) withDirectory(do func(context.Context, *control.Control, *control.Directory, []string) error) runFunc {
	return a.withControl(func(ctx context.Context, c *control.Control, args []string) error {
		d, err := c.Directory(ctx)
		if err != nil {
			return err
		}
		return do(ctx, c, d, args)
	})
}

func (a *App) findAgent(d *control.Directory, typed string) (*agent.Agent, error) {
	match, err := d.Agent(typed)
	a.sayMatch(match.Notice())
	return match.Agent, err
}

func (a *App) agentList() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List bosses, agents and experts, with their personas in brackets",
		Example: "  mision agent list",
		Args:    arguments(0, 0),
		RunE: a.withDirectory(func(_ context.Context, _ *control.Control, d *control.Directory, _ []string) error {
			a.err.diagnostics(d.Trouble(workspace.Agents))
			return emit(a, d.Profiles(d.Agents), a.printProfiles)
		}),
	}
}

func (a *App) agentExperts() *cobra.Command {
	return &cobra.Command{
		Use:               "experts [BOSS]",
		Short:             "List the experts, or those of one boss",
		Example:           "  mision agent experts clara",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(agentNames),
		RunE: a.withDirectory(func(_ context.Context, _ *control.Control, d *control.Directory, args []string) (err error) {
			var boss *agent.Agent
			if len(args) == 0 {
				a.err.diagnostics(d.Trouble(workspace.Agents))
			} else if boss, err = a.findAgent(d, args[0]); err != nil {
				return err
			}
			return emit(a, d.Experts(boss), a.printProfiles)
		}),
	}
}

func (a *App) printProfiles(profiles []control.Profile) {
	if len(profiles) == 0 {
		a.err.line(`There are none. Add one with "mision agent create", or a team with "mision init --pack bach".`)
	}
	t := &table{header: []string{"AGENT", "TYPE", "UNDER", "DESCRIPTION"}}
	for _, p := range profiles {
		t.add(bold.of(p.Label()), plain.of(string(p.Kind)), plain.of(strings.Join(p.Bosses, ", ")),
			plain.of(document.Shorten(p.Description, 160)))
	}
	a.out.table(t)
}

func (a *App) agentInfo() *cobra.Command {
	return &cobra.Command{
		Use:   "info NAME",
		Short: "Show an agent's profile",
		Long: "NAME is a system name, a display name, a part of either, or a near miss; or a sentence\n" +
			"that is addressed to the agent.",
		Example:           "  mision agent info bulma\n  mision agent info \"pregúntale a Sherlock por las pruebas\" --json",
		Args:              arguments(1, -1),
		ValidArgsFunction: a.complete(agentNames),
		RunE: a.withDirectory(func(_ context.Context, _ *control.Control, d *control.Directory, args []string) error {
			found, err := a.findAgent(d, strings.Join(args, " "))
			if err != nil {
				return err
			}
			a.err.diagnostics(d.File(found.Path).Problems)
			return emit(a, d.Profile(found), a.printProfile)
		}),
	}
}

// factTable has a row for each label that has a value.
func factTable(rows ...[2]string) *table {
	t := &table{indent: "  "}
	for _, row := range rows {
		if row[1] != "" {
			t.add(dim.of(row[0]), plain.of(row[1]))
		}
	}
	return t
}

func (a *App) printProfile(p control.Profile) {
	commas := func(items []string) string { return strings.Join(items, ", ") }
	voice, turns := "", ""
	if p.Voice != nil {
		voice = p.Voice.Path
	}
	if p.Runtime.MaxTurns > 0 {
		turns = strconv.Itoa(p.Runtime.MaxTurns)
	}
	a.out.spans(bold.of(p.Label()))
	a.out.line(p.Description + "\n")
	a.out.table(factTable([][2]string{
		{"type", string(p.Kind)}, {"version", p.Version}, {"character", p.Character}, {"persona", voice},
		{"handles", commas(agent.Roster{p.Agent}.Works())}, {"keywords", commas(p.Keywords)}, {"skills", commas(p.Skills)},
		{"experts", commas(p.Experts)}, {"under", commas(p.Bosses)},
		{"partner", p.Runtime.Partner}, {"model", p.Runtime.Model}, {"max turns", turns}, {"tools", commas(p.Runtime.Tools)},
		{"file", p.Path}, {"concept", p.Concept}, {"private data", p.UserDir},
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
			a.out.spans(bold.of("\n" + list.title))
			a.out.line("  - " + strings.Join(list.items, "\n  - "))
		}
	}
}

func (a *App) agentStatus() *cobra.Command {
	return &cobra.Command{
		Use:               "status [NAME]",
		Short:             "Show who is free or busy, and what waits for each",
		Long:              "With a name, --json prints one object instead of a list.",
		Example:           "  mision agent status\n  mision agent status rocket",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.complete(agentNames),
		RunE: a.withDirectory(func(ctx context.Context, c *control.Control, d *control.Directory, args []string) error {
			if len(args) == 1 {
				found, err := a.findAgent(d, args[0])
				if err != nil {
					return err
				}
				args = []string{found.Name}
			}
			statuses, err := c.AgentStatus(ctx, args...)
			if err != nil {
				return err
			}
			if len(args) == 1 && len(statuses) == 1 {
				return emit(a, statuses[0], a.printQueue)
			}
			return emit(a, statuses, a.printAgentStatuses)
		}),
	}
}

func (a *App) printAgentStatuses(statuses []control.AgentStatus) {
	var loads []control.Workload
	for _, status := range statuses {
		if status.DisplayName != "" {
			status.Name += " [" + status.DisplayName + "]"
		}
		loads = append(loads, status.Workload)
	}
	t := teamTable(loads)
	t.indent = ""
	a.out.table(t)
}

func (a *App) printQueue(status control.AgentStatus) {
	a.printAgentStatuses([]control.AgentStatus{status})
	ready, t := map[string]bool{}, &table{indent: "  "}
	for _, ref := range status.Working {
		t.add(cyan.of("working"), plain.of(ref))
	}
	for _, ref := range status.Ready {
		ready[ref] = true
		t.add(green.of("ready"), plain.of(ref))
	}
	for _, ref := range status.Pending {
		if !ready[ref] {
			t.add(dim.of("waiting"), plain.of(ref))
		}
	}
	a.out.table(t)
}

func (a *App) agentPrompt() *cobra.Command {
	var request control.PromptRequest
	var explain bool
	cmd := &cobra.Command{
		Use:   "prompt NAME",
		Short: "Print an agent's system prompt",
		Long: "In order: the base prompt, the persona, the profile with its skills and private notes, every AGENTS.md\n" +
			"down to the working folder and, with --task, working memory.",
		Example:           "  mision agent prompt rocket --task proyecto-001/implementacion\n  mision agent prompt rocket --workdir ../app --explain",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.complete(agentNames),
		RunE: a.withControl(func(ctx context.Context, c *control.Control, args []string) error {
			if request.MemoryLimit < 0 || request.Limit < 0 {
				return usageError("a limit cannot be negative")
			}
			request.Agent, request.Workdir = args[0], a.path(request.Workdir)
			p, err := c.Prompt(ctx, request)
			if err != nil {
				return err
			}
			a.sayMatch(p.Notice)
			a.err.diagnostics(p.Warnings)
			if p.Overflow > 0 {
				a.err.problem(fmt.Sprintf("what cannot be shortened is %d bytes over the limit, and was kept whole", p.Overflow),
					"--explain shows each part's size")
			}
			if explain {
				return emit(a, p, a.explainPrompt)
			}
			return emit(a, p, func(p *control.SystemPrompt) { a.out.write(plain.of(p.Text)) })
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Task, "task", "", "add the working memory of the subtask `ID/SUB`")
	flags.StringVar(&request.Workdir, "workdir", "", "read AGENTS.md files down to `DIR` (default: the current folder)")
	flags.BoolVar(&explain, "explain", false, "list each part's source and size instead")
	flags.IntVar(&request.MemoryLimit, "memory-limit", 0, "compact working memory to `BYTES` (default 24576)")
	flags.IntVar(&request.Limit, "limit", 0, "compact it also so that the whole prompt fits in `BYTES`")
	a.completeFlag(cmd, "task", taskIDs)
	_ = cmd.MarkFlagDirname("workdir") // it is defined above
	return cmd
}

func (a *App) explainPrompt(p *control.SystemPrompt) {
	t := &table{header: []string{"PART", "BYTES", "COMPACTED", "SOURCE"}}
	for _, part := range p.Parts {
		compacted := ""
		if part.Summarised+part.Omitted > 0 {
			compacted = fmt.Sprintf("%d summarised, %d left out", part.Summarised, part.Omitted)
		}
		t.add(bold.of(strings.TrimSuffix(string(part.Kind)+": "+part.Title, ": ")), plain.of(fmt.Sprintf("%6d", part.Size)),
			yellow.of(compacted), plain.of(part.Source))
	}
	t.add(bold.of("total"), plain.of(fmt.Sprintf("%6d", p.Size)), span{}, span{})
	a.out.table(t)
}
