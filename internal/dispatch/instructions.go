package dispatch

import (
	"context"
	"fmt"
	"strings"

	"control-mision/internal/agent"
	"control-mision/internal/config"
	"control-mision/internal/document"
	"control-mision/internal/plan"
	"control-mision/internal/runner"
)

// job is what the attempt's partner is given.
func (a *attempt) job(ctx context.Context) (runner.Job, error) {
	job, err := a.baseJob(ctx, a.Survey, a.Profile, a.Backend, a.dir, a.folder.Dir, a.Task.String())
	if err != nil {
		return job, err
	}
	job.Log, job.ReadOnly, job.Prompt = a.log, a.Subtask.ReadOnly(), a.Brief()+"\n\n"
	if a.Subtask.Plans != "" {
		job.Prompt += plan.Instructions(&a.Survey.Rules, a.Mission, a.Subtask.Plans) + "\n" + a.howToAsk()
		return job, nil
	}
	job.Toolbox.Checks, job.Toolbox.Check = a.code.Checks.Names(), a.tryCheck
	if a.Subtask.Type == agent.Review {
		changes, err := a.changesToReview(ctx)
		if err != nil {
			return job, err
		}
		job.Prompt += changes + "\n\n"
		job.Commands = []string{"git diff", "git log", "git show"}
		for _, check := range a.code.Checks {
			if !strings.ContainsAny(check.String(), ",()*\n") { // these mean something in a command line's rules
				job.Commands = append(job.Commands, check.String())
			}
		}
	}
	job.Prompt += a.instructions()
	return job, nil
}

// tryCheck runs a check in the agent's folder, for its own information.
func (a *attempt) tryCheck(ctx context.Context, name string) (output string, passed bool, err error) {
	check, ok := a.code.Checks.Named(name)
	if !ok {
		return "", false, fmt.Errorf("there is no check %q", name)
	}
	result, err := a.prover.Try(ctx, a.folder.Dir, check)
	return result.Output, result.Passed, err
}

func (a *attempt) howToAsk() string {
	return a.Survey.Say(
		`Si no puedes seguir sin una persona, di qué te falta y acaba con la línea {"outcome":"blocked"}.`,
		`If you cannot go on without a person, say what you lack and end with the line {"outcome":"blocked"}.`)
}

func (a *attempt) instructions() string {
	say := a.Survey.Say
	lines := []string{
		"## " + say("Cómo terminar", "How to finish") + "\n",
		say("Trabaja en esta carpeta, que es una copia propia del repositorio. No hagas push, ni completes la subtarea con mision: tu último mensaje es su resultado.",
			"Work in this folder, which is your own copy of the repository. Do not push, or complete the subtask with mision: your last message is its result."),
		a.howToAsk(),
	}
	lines = append(lines, plan.StepInstructions(a.Survey.Planning(), a.Mission, &a.Subtask)...)
	if a.folder.IsSparse() {
		lines = append(lines, say("La carpeta solo tiene parte del repositorio. Para ver más: git sparse-checkout add /CARPETA/",
			"The folder has only a part of the repository. To see more: git sparse-checkout add /FOLDER/"))
	}
	if a.Subtask.Type == agent.Review {
		return strings.Join(append(lines, a.reviewInstructions()...), "\n")
	}
	return strings.Join(append(lines, a.workInstructions()...), "\n")
}

func (a *attempt) workInstructions() (lines []string) {
	say := a.Survey.Say
	lines = append(lines, say("Deja tu trabajo en los archivos de esta carpeta, y no en otra rama, en un stash o en un submódulo.",
		"Leave your work in this folder's files, and not on another branch, in a stash or in a submodule."))
	if a.start != a.tip {
		lines = append(lines, say("La carpeta ya tiene el trabajo del intento anterior.", "The folder already has the last attempt's work."))
	}
	for _, aside := range a.record.Aside {
		if aside.Commit != "" {
			lines = append(lines, fmt.Sprintf(say("Un intento anterior dejó aparte el commit %s (%s).", "An earlier attempt left aside the commit %s (%s)."), aside.Commit, aside.What))
		}
	}
	own := a.Subtask.Checks(a.code.Checks, false)
	for _, check := range a.Subtask.Checks(a.code.Checks, true) {
		opening := say("Si cambias algún archivo, debe pasar: ", "If you change any file, it must pass: ")
		if _, always := own.Named(check.Name); always {
			opening = say("Debe pasar: ", "It must pass: ")
		}
		lines = append(lines, opening+a.describe(check))
	}
	if len(a.code.Protected) > 0 {
		lines = append(lines, say("No cambies: ", "Do not change: ")+strings.Join(a.code.Protected, ", "))
	}
	return lines
}

func (a *attempt) reviewInstructions() (lines []string) {
	say := a.Survey.Say
	lines = append(lines, say(
		`Revisa los cambios de arriba. No cambies ningún archivo: lo que cambies se deja aparte. Para rechazarlos, enumera los hallazgos y acaba con la línea {"outcome":"rejected"}.`,
		`Review the changes above. Change no file: whatever you change is set aside. To reject them, list the findings and end with the line {"outcome":"rejected"}.`))
	for _, check := range a.code.Checks {
		lines = append(lines, say("Puedes ejecutar: ", "You may run: ")+a.describe(check))
	}
	if len(a.code.Checks) > 0 {
		lines = append(lines, fmt.Sprintf(say(`"mision check %s" las ejecuta todas en una copia limpia.`, `"mision check %s" runs them all on a clean checkout.`), a.Task.Mission))
	}
	return lines
}

func (a *attempt) describe(check config.Check) string {
	text := check.Name + " (" + check.String() + ")"
	if check.Dir != "" {
		text += a.Survey.Say(", en ", ", in ") + check.Dir
	}
	if len(check.Paths) > 0 {
		text += a.Survey.Say(", para cambios en ", ", for changes to ") + strings.Join(check.Paths, " ")
	}
	return text
}

// maxReviewedDiff is how much of a diff a reviewer's prompt has. It can read the rest in its folder.
const maxReviewedDiff = 48 << 10

// changesToReview is the part of a reviewer's prompt that shows the mission's work.
func (a *attempt) changesToReview(ctx context.Context) (string, error) {
	say := a.Survey.Say
	text := "## " + say("Los cambios que revisas", "The changes to review") + "\n\n"
	diff, err := a.code.Patch(ctx, a.baseTip, a.tip, "--stat", "--patch")
	if err != nil || diff == "" {
		return text + say("La rama de la misión no tiene cambios, así que revisa lo que pide la subtarea.",
			"The mission's branch has no changes, so review what the subtask asks for."), err
	}
	tests, err := a.code.ChangedTests(a.baseTip, a.tip)
	if len(tests) > 0 {
		text += say("Cambian pruebas que ya existían, o archivos que definen una comprobación. Comprueba que no se han debilitado: ",
			"They change existing tests, or files that define a check. See that these were not weakened: ") +
			document.Shorten(strings.Join(tests, ", "), 1000) + "\n\n"
	}
	room := maxReviewedDiff
	if limit := runner.PromptRoom(a.Backend); limit > 0 {
		room = min(room, limit/8)
	}
	var more string
	if len(diff) > room {
		diff = diff[:strings.LastIndexByte(diff[:room], '\n')+1]
		more = fmt.Sprintf(say("\nEl diff está cortado. Lee el resto con: git diff %s...HEAD", "\nThe diff is cut. Read the rest with: git diff %s...HEAD"), a.baseTip.Short())
	}
	// The fence is longer than any in the diff, which so cannot pass for instructions.
	fence := "```"
	for strings.Contains(diff, fence) {
		fence += fence
	}
	return text + fence + "diff\n" + strings.ToValidUTF8(diff, "\uFFFD") + fence + more, err
}
