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
	"control-mision/internal/rules/partner"
	"control-mision/internal/rules/prompt"
	"control-mision/internal/rules/skill"
	"control-mision/internal/store/workspace"
)

// A PromptRequest says whose system prompt to assemble, and for what.
type PromptRequest struct {
	// Agent is a name, which is resolved in four steps.
	Agent string
	// Task is "ID/SUB", "ID" or empty.
	Task string
	// View, if set, was just read with its library, and spares reading the workspace again.
	View *state.View
	// Workdir is where the agent will work. By default it is the workspace.
	Workdir string
	// Partner, if set, makes it the prompt of a run through that partner. Otherwise it is for a person's own session.
	Partner *partner.Partner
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
	// SkillsLeftOut names the agent's skills that the run could not follow.
	SkillsLeftOut []string `json:"-"`
}

// BuildPrompt assembles an agent's system prompt. It writes nothing.
func BuildPrompt(ctx context.Context, c *state.Store, r PromptRequest) (*SystemPrompt, error) {
	d, task, warnings, err := promptSources(ctx, c, r)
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
	p := &SystemPrompt{Notice: a.Notice(), Warnings: warnings}
	in := prompt.Input{
		Language: d.Config.Language, Agent: a.Agent, Persona: d.WithPersona(a.Agent), Experts: d.Agents.Experts(a.Agent),
		Skills: d.SkillsOf(a.Agent), Memory: r.Memory, MemoryLimit: r.MemoryLimit, Limit: r.Limit,
	}
	in.Notes = p.read(c.Workspace.Notes(a.Name), c.Workspace.ReadFile)
	in.Instructions = p.instructions(state.ResolveLinks(workdir), r.Partner)
	if r.Partner != nil {
		in.Access = prompt.AccessOf(r.Partner.Kind)
		in.Skills = p.followable(in.Skills, in.Access)
	}
	if task != nil {
		task.Language, task.Access = in.Language, in.Access
		in.Memory = workingMemory(task, r, c.DocFiles())
	}
	for _, problem := range d.File(a.Path).Problems {
		if problem.Severity == document.Error ||
			slices.Contains([]document.Code{"unknown-persona", "unknown-skill", "unknown-expert"}, problem.Code) {
			p.Warnings = append(p.Warnings, problem)
		}
	}
	for i := range p.Warnings {
		p.Warnings[i].Severity = document.Warning
	}
	p.Prompt = prompt.Assemble(in)
	return p, nil
}

// workingMemory orders a task's sections. In a run the step comes last, next to how to finish it.
func workingMemory(task *prompt.Task, r PromptRequest, docs []prompt.File) []prompt.Section {
	about := []prompt.Section{task.MissionSection(), task.PlanSection()}
	step := []prompt.Section{task.StepSection()}
	known := slices.Concat([]prompt.Section{task.ResultsSection()}, r.Memory, []prompt.Section{task.DocsSection(docs)})
	if r.Partner != nil {
		return slices.Concat(about, known, step)
	}
	return slices.Concat(about, step, known)
}

// read returns the text of some files, and adds a warning for each that has none.
func (p *SystemPrompt) read(files []string, source func(string) workspace.Source) (texts []prompt.File) {
	for _, file := range files {
		text, problems := source(file).Text()
		texts = append(texts, prompt.File{Path: file, Text: text})
		p.Warnings = append(p.Warnings, problems.In(file)...)
	}
	return texts
}

// instructions reads the AGENTS.md files down to a folder, except one that the partner's program loads by itself.
func (p *SystemPrompt) instructions(workdir string, backend *partner.Partner) []prompt.File {
	files, problems := workspace.Instructions(workdir)
	p.Warnings = append(p.Warnings, problems...)
	own := filepath.Join(workdir, workspace.InstructionsFile)
	// Claude is not among them, since it may load a CLAUDE.md in its place.
	if backend != nil && (backend.Kind == partner.Codex || backend.Kind == partner.OpenCode) {
		files = slices.DeleteFunc(files, func(file string) bool { return file == own })
	}
	texts := p.read(files, workspace.ReadSource)
	for i := range texts {
		if backend != nil && texts[i].Path == own {
			texts[i].Path = workspace.InstructionsFile // runs get different folders, which would defeat a provider's cache
		}
	}
	return texts
}

// followable returns the skills that a run can follow, and records the others that were meant for one.
func (p *SystemPrompt) followable(skills []*skill.Skill, access prompt.Access) (kept []*skill.Skill) {
	for _, s := range skills {
		if access.CanFollow(s) {
			kept = append(kept, s)
		} else if !prompt.TakesWork(s) {
			p.SkillsLeftOut = append(p.SkillsLeftOut, s.Name)
		}
	}
	return kept
}

// promptSources reads the missions only for a task.
func promptSources(
	ctx context.Context, c *state.Store, r PromptRequest,
) (_ *state.Directory, _ *prompt.Task, _ document.Diagnostics, err error) {
	if r.Task == "" {
		d, err := c.Directory(ctx)
		return d, nil, nil, err
	}
	s := r.View
	if s == nil {
		s, err = c.ReadScope(ctx, state.Scope{Library: true})
		if err != nil {
			return nil, nil, nil, err
		}
	}
	ref := mission.ParseRef(r.Task)
	it, err := s.ReadableMission(string(ref.Mission))
	if err != nil {
		return nil, nil, nil, err
	}
	m := s.Canonical(it.Current)
	var step *mission.Subtask
	if ref.Subtask != "" {
		step, err = state.FindSubtask(m, ref.Subtask)
		if err != nil {
			return nil, nil, nil, err
		}
	}
	task, warnings := loadTask(s, m, it.Path, step)
	return s.Directory(), task, warnings, nil
}

// loadTask gathers what a step builds on: its dependencies in other missions, and the whole of each abridged text.
func loadTask(
	s *state.View, m *mission.Mission, file string, step *mission.Subtask,
) (task *prompt.Task, warnings document.Diagnostics) {
	task = &prompt.Task{
		Mission: m, Path: file, Step: step, Originals: map[string]prompt.File{}, Language: s.Config.Language,
	}
	restore := func(missionPath string, texts ...string) {
		for _, text := range texts {
			whole, problems := unabridge(s.Workspace, missionPath, text)
			task.Originals[text] = whole
			warnings = append(warnings, problems...)
		}
	}
	for _, sub := range m.Subtasks {
		restore(file, sub.Result, sub.Note, sub.Block, sub.LastFailure)
	}
	if step == nil {
		return task, warnings
	}
	for _, dependency := range step.DependsOn {
		ref := s.Board.Resolve(m, m.Dependency(dependency))
		other := s.ByID[ref.Mission]
		if other == nil || ref.Mission == m.ID || other.Current.Subtask(ref.Subtask) == nil {
			continue
		}
		sub := *other.Current.Subtask(ref.Subtask)
		sub.ID = mission.SubtaskID(dependency)
		task.Outside = append(task.Outside, sub)
		restore(other.Path, sub.Result)
	}
	return task, warnings
}
