package command

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/mission"
)

// A Verb names what a request asks for.
type Verb string

// The verbs. Scripts rely on these names, which are those of the commands and of the API's routes.
const (
	DoApprove Verb = "approve"
	DoBlock   Verb = "block"
	DoUnblock Verb = "unblock"
	DoCancel  Verb = "cancel"
	DoReopen  Verb = "reopen"
	DoRework  Verb = "rework"
	DoAssign  Verb = "assign"
	DoStart   Verb = "start"
	DoDone    Verb = "done"
	DoFail    Verb = "fail"
	DoConfirm Verb = "confirm"
	DoSet     Verb = "set"
	DoAdd     Verb = "add"

	// These are not about a mission that exists, and so have no row in the table.

	DoCreate Verb = "create"
	DoNext   Verb = "next"
	DoSend   Verb = "send"
	DoReply  Verb = "reply"
	DoResend Verb = "resend"
	DoDecide Verb = "decide"
	DoSteer  Verb = "steer"
)

// A Spec is a row of the table of verbs: what a verb does to a mission, or to a subtask.
type Spec struct {
	Verb      Verb
	OnSubtask bool
	// Summary is one line of help. Example is what follows the verb in a sample command line.
	Summary, Example string
	// Text describes the one text that the verb takes, if any.
	Text TextSpec
	// custom is set when the verb takes more than a text, so that each front end must bind its arguments itself.
	custom bool
	rule   Rule
}

// A TextSpec describes a verb's text.
type TextSpec struct {
	// Name is that of its flag, and of its field in the API. Help describes it, with its placeholder in backquotes.
	Name, Help string
	Required   bool
	// Argument is set when the command line takes it after the target, and not as a flag.
	Argument bool
}

var (
	reasonText = TextSpec{Name: "reason", Help: "why, as `TEXT`", Required: true}
	commitText = TextSpec{Name: "reason", Help: "why, as `TEXT` for the commit"}
	noteText   = TextSpec{Name: "note", Help: "`TEXT` for whoever takes it next"}
)

// verbTable is the table of verbs. A row that is not custom needs no other code to exist in the command line,
// the REST API, MCP and Gitea's comments.
var verbTable = []Spec{{
	Verb: DoApprove, Summary: "Approve a mission; the coordinator then decomposes and assigns it",
	Example: "proyecto-001",
	rule:    approve,
}, {
	Verb: DoUnblock, Summary: "Clear every block of a mission",
	Example: "proyecto-001",
	rule:    func(c *Call) error { return c.Unblock() },
}, {
	Verb: DoBlock, Summary: "Pause a whole mission", Text: reasonText,
	Example: `proyecto-001 --reason "No budget yet"`,
	rule:    func(c *Call) error { return c.Block(c.Request.Text) },
}, {
	Verb: DoReopen, Summary: "Take up a cancelled mission again",
	Example: "proyecto-001",
	rule:    func(c *Call) error { return c.Reopen() },
}, {
	Verb: DoCancel, Summary: "Cancel a mission and its open subtasks, or turn down its unmerged work", Text: commitText,
	Example: "proyecto-001",
	rule:    func(c *Call) error { return c.Cancel(c.Request.Text) },
}, {
	Verb: DoRework, Summary: "Ask for changes to a mission's work, on the same branch",
	Text:    TextSpec{Name: "text", Help: "what should change, as `TEXT`", Required: true, Argument: true},
	Example: `proyecto-001 "Handle an expired token"`,
	rule:    rework,
}, {
	Verb: DoConfirm, OnSubtask: true, Summary: "Let a destructive subtask start; only a person can",
	Example: "proyecto-001/drop-tables",
	rule:    func(c *Call) error { return c.ConfirmTask(c.Subtask) },
}, {
	Verb: DoUnblock, OnSubtask: true, Summary: "End a subtask's block", Text: noteText,
	Example: `proyecto-001/idea --note "You have access now"`,
	rule:    func(c *Call) error { return c.UnblockTask(c.Subtask, c.Request.Text) },
}, {
	Verb: DoDone, OnSubtask: true, Summary: "Complete a subtask, starting it first if it is ready",
	Text:    TextSpec{Name: "result", Help: "what came of it, as `TEXT`"},
	Example: `proyecto-001/idea --result "We will use OIDC"`,
	rule:    completeSubtask,
}, {
	Verb: DoStart, OnSubtask: true, Summary: "Claim a ready subtask; of several who try, one wins and the others exit 3",
	Example: "proyecto-001/idea --as erwin",
	rule:    func(c *Call) error { return c.StartTask(c.Subtask) },
}, {
	Verb: DoAssign, OnSubtask: true, Summary: "Give a subtask to an agent or a person",
	Text:    TextSpec{Name: "agent", Help: "the `NAME` of an agent or a person", Required: true, Argument: true},
	Example: "proyecto-001/idea hiro",
	rule:    func(c *Call) error { return c.AssignTask(c.Subtask, c.Request.Text) },
}, {
	Verb: DoBlock, OnSubtask: true, Summary: "Stop a subtask, and report it to the coordinator", Text: reasonText,
	Example: `proyecto-001/idea --reason "No access"`,
	rule:    blockSubtask,
}, {
	Verb: DoFail, OnSubtask: true, Summary: "Give up an attempt: it is retried, and in the end escalated",
	Text:    TextSpec{Name: "reason", Help: "why, as `TEXT` for the next attempt", Required: true},
	Example: `proyecto-001/idea --reason "It does not compile" --as erwin`,
	rule:    func(c *Call) error { return c.FailTask(c.Subtask, c.Request.Text) },
}, {
	Verb: DoReopen, OnSubtask: true, Summary: "Return a subtask to the queue", Text: noteText,
	Example: `proyecto-001/idea --note "The scope is missing"`,
	rule:    func(c *Call) error { return c.ReopenTask(c.Subtask, c.Request.Text) },
}, {
	Verb: DoCancel, OnSubtask: true, Summary: "Drop a subtask", Text: commitText,
	Example: "proyecto-001/idea",
	rule:    func(c *Call) error { return c.CancelTask(c.Subtask, c.Request.Text) },
}, {
	Verb: DoSet, custom: true, rule: setValues,
}, {
	Verb: DoSet, OnSubtask: true, custom: true, rule: setValues,
}, {
	Verb: DoAdd, custom: true, rule: addSubtasks,
}}

// Specs lists the rows that front ends offer as they are: those that take a target and at most a text.
func Specs() []Spec {
	return slices.DeleteFunc(slices.Clone(verbTable), func(spec Spec) bool { return spec.custom })
}

// VerbsOn names the verbs of Specs that act on a subtask, or those that act on a mission.
func VerbsOn(subtask bool) (names []string) {
	for _, spec := range Specs() {
		if spec.OnSubtask == subtask {
			names = append(names, string(spec.Verb))
		}
	}
	return names
}

// findVerb gives the row for a verb and its target. A verb that is only for subtasks is found even if the target
// names none, so that the refusal can list the mission's subtasks.
func findVerb(verb Verb, target string, id mission.ID) (Spec, error) {
	namesSubtask := mission.ParseRef(target).Subtask != ""
	for _, onSubtask := range []bool{namesSubtask, true} {
		for _, spec := range verbTable {
			if spec.Verb == verb && spec.OnSubtask == onSubtask {
				return spec, nil
			}
		}
	}
	if slices.ContainsFunc(verbTable, func(spec Spec) bool { return spec.Verb == verb }) {
		return Spec{}, mission.Refuse(i18n.Textf(`name the mission, %s, or use "mision task"`, id), "%s is a subtask",
			document.Quote(target))
	}
	return Spec{}, UnknownVerb(verb)
}

// UnknownVerb refuses a verb that Specs lacks.
func UnknownVerb(verb Verb) error {
	names := slices.Concat(VerbsOn(false), VerbsOn(true))
	slices.Sort(names)
	return mission.Refuse(i18n.Textf("use one of: %s", strings.Join(slices.Compact(names), ", ")), "%s is not an action",
		document.Quote(string(verb)))
}

func approve(c *Call) error {
	if c.Request.OverBudget == 0 {
		return c.Approve()
	}
	ledger, err := c.View.Ledger(c.Context)
	if err != nil {
		return err
	}
	return c.Exempt(ledger.SpentBy(c.Mission().ID) + c.Request.OverBudget)
}

func blockSubtask(c *Call) error {
	typed := string(c.Request.BlockKind)
	kind := mission.ParseBlockKind(typed)
	if kind == "" && typed != "" {
		return mission.Refuse("use externo, arquitectura or fallo", "%s is not a kind of block", document.Quote(typed))
	}
	return c.BlockTaskAs(c.Subtask, c.Request.Text, kind)
}

func setValues(c *Call) error {
	for _, pair := range c.Request.Values {
		if err := c.Set(c.Subtask, pair.Key, pair.Value); err != nil {
			return err
		}
	}
	return nil
}

func addSubtasks(c *Call) (err error) {
	for _, sub := range c.Request.Subtasks {
		c.Subtask, err = c.Add(sub)
		if err != nil {
			return err
		}
	}
	return nil
}
