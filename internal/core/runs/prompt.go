package runs

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/prompt"
	"control-mision/internal/store/workspace"
)

// A PromptRequest says whose system prompt to assemble, and for what.
type PromptRequest struct {
	// Agent is a name, which is resolved in four steps.
	Agent string
	// Task is "ID/SUB", "ID" or empty.
	Task string
	// Workdir is where the agent will work. By default it is the workspace.
	Workdir string
	// Memory is added to working memory, after the results and before the documents.
	Memory []prompt.Section
	// MemoryLimit and Limit bound working memory and the whole prompt, as in prompt.Input.
	MemoryLimit, Limit int
}

// A SystemPrompt is an assembled prompt. Check its Overflow before sending it.
type SystemPrompt struct {
	*prompt.Prompt
	// Warnings are about what was meant to be in it, and is not.
	Warnings document.Diagnostics `json:"warnings,omitempty"`
	// Notice is set when the agent's name matched loosely.
	Notice string `json:"-"`
}

// BuildPrompt assembles an agent's system prompt. It writes nothing.
func BuildPrompt(ctx context.Context, c *state.Store, r PromptRequest) (*SystemPrompt, error) {
	d, task, err := promptSources(ctx, c, r.Task)
	if err != nil {
		return nil, err
	}
	a, err := d.Agent(r.Agent)
	if err != nil {
		return nil, err
	}
	workdir, err := filepath.Abs(cmp.Or(r.Workdir, c.Workspace.Root))
	if info, missing := os.Stat(workdir); err != nil || missing != nil || !info.IsDir() {
		return nil, mission.Refuse("name the folder in which the agent will work", "there is no folder %s", r.Workdir)
	}
	in := prompt.Input{
		Language: d.Config.Language, Agent: a.Agent, Persona: d.WithPersona(a.Agent), Experts: d.Agents.Experts(a.Agent),
		Skills: d.SkillsOf(a.Agent),
		Memory: r.Memory, MemoryLimit: r.MemoryLimit, Limit: r.Limit,
	}
	instructions, warnings := workspace.Instructions(state.ResolveLinks(workdir))
	read := func(files []string, source func(string) workspace.Source) (texts []prompt.File) {
		for _, file := range files {
			text, problems := source(file).Text()
			texts = append(texts, prompt.File{Path: file, Text: text})
			warnings = append(warnings, problems.In(file)...)
		}
		return texts
	}
	in.Notes = read(c.Workspace.Notes(a.Name), c.Workspace.ReadFile)
	in.Instructions = read(instructions, workspace.ReadSource)
	if task != nil {
		in.Memory = slices.Concat(task.Sections(in.Language), r.Memory,
			[]prompt.Section{prompt.Relevant(task.Topic(), c.DocFiles(), in.Language)})
	}
	for _, problem := range d.File(a.Path).Problems {
		if problem.Severity == document.Error ||
			slices.Contains([]document.Code{"unknown-persona", "unknown-skill", "unknown-expert"}, problem.Code) {
			warnings = append(warnings, problem)
		}
	}
	for i := range warnings {
		warnings[i].Severity = document.Warning
	}
	return &SystemPrompt{prompt.Assemble(in), warnings, a.Notice()}, nil
}

// promptSources reads the missions only for a task.
func promptSources(ctx context.Context, c *state.Store, target string) (*state.Directory, *prompt.Task, error) {
	if target == "" {
		d, err := c.Directory(ctx)
		return d, nil, err
	}
	s, err := c.ReadScope(ctx, state.Scope{Library: true})
	if err != nil {
		return nil, nil, err
	}
	ref := mission.ParseRef(target)
	it, err := s.ReadableMission(string(ref.Mission))
	if err != nil {
		return nil, nil, err
	}
	task := &prompt.Task{Mission: s.Canonical(it.Current), Path: it.Path}
	if ref.Subtask == "" {
		return s.Directory(), task, nil
	}
	task.Step, err = state.FindSubtask(task.Mission, ref.Subtask)
	if err != nil {
		return nil, nil, err
	}
	for _, dependency := range task.Step.DependsOn {
		ref := mission.ParseRef(dependency)
		if other := s.ByID[ref.Mission]; other != nil && other != it && other.Current.Subtask(ref.Subtask) != nil {
			sub := *other.Current.Subtask(ref.Subtask)
			sub.ID = mission.SubtaskID(dependency)
			task.Outside = append(task.Outside, sub)
		}
	}
	return s.Directory(), task, nil
}
