package web

import (
	"net/http"

	"control-mision/internal/base/document"
	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/httpserver"
	"control-mision/internal/service/merger"
	"control-mision/internal/store/gitrepo"
)

// The verbs of the buttons that act on code, runs and alerts. Each is a command with some of its arguments chosen.
const (
	doMerge    command.Verb = "merge"
	doUpdate   command.Verb = "update"
	doStop     command.Verb = "stop"
	doPostpone command.Verb = "postpone"
	doExempt   command.Verb = "exempt"
)

// mergeAction has for its version the commit that the page shows, so that no other is merged.
func (f *frame) mergeAction(id string, work *coderepo.WorkDiff) action {
	return action{
		Frame: f, Verb: doMerge, Target: id, Version: string(work.Commit), Label: f.t("Merge"), Primary: true,
		Consequence: f.t("The checks run on the result, which may take a while. If they pass, %s moves to it.", work.Base),
	}
}

func (f *frame) updateAction(id string, work *coderepo.WorkDiff) action {
	return action{
		Frame: f, Verb: doUpdate, Target: id, Label: f.t("Update the branch"),
		Consequence: f.t("%s is merged into the branch and checked. If that conflicts or fails, an agent is set to mend it.",
			work.Base),
	}
}

func (f *frame) stopAction(target string, sub mission.Subtask, version string) action {
	return action{
		Frame: f, Verb: doStop, Target: target, Version: version, Label: f.t("Stop"), InputLabel: f.t("Reason"),
		Value: f.t("Stopped by %s", f.User), Required: true,
		Consequence: f.t("The work of %s so far is kept, and the subtask stays blocked until you resolve it.",
			f.Who(sub.StartedBy).Label),
	}
}

func (f *frame) retryAction(question message.ID) action {
	return action{Frame: f, Verb: command.DoResend, Target: string(question), Label: f.t("Try again")}
}

func (f *frame) postponeAction(target string) action {
	return action{
		Frame: f, Verb: doPostpone, Target: target, Label: f.t("Move the deadline"), InputLabel: f.t("Deadline"),
		InputType: "date", Required: true,
	}
}

func (f *frame) exemptAction(id mission.ID) action {
	return action{
		Frame: f, Verb: doExempt, Target: string(id), Label: f.t("Allow more tokens"), InputLabel: "Tokens",
		InputType: "text", Required: true,
		Consequence: f.t("The mission may spend this many more, such as 200k, whatever the budget’s zone or its own cap."),
	}
}

// carryOut does what a form asks for. The result is nil for a merge or an update.
func (d *Dashboard) carryOut(r *http.Request, request command.Request) (*command.Result, error) {
	switch request.Verb {
	case doMerge, doUpdate:
		return nil, d.mergeOrUpdate(r, request)
	case command.DoRework:
		for _, comment := range r.PostForm["at"] {
			request.At = append(request.At, withoutCR(comment))
		}
	case doStop: // the coordinator leaves a block of this kind to people
		request.Verb, request.BlockKind = command.DoBlock, mission.External
	case doPostpone:
		request.Verb, request.Values = command.DoSet, []command.KeyValue{{Key: "deadline", Value: request.Text}}
	case doExempt:
		tokens, ok := document.ParseAmount(request.Text)
		if !ok || tokens <= 0 {
			return nil, mission.Refuse("write it as 200000 or 200k", "%s is not a number of tokens",
				document.Quote(request.Text))
		}
		request.Verb, request.OverBudget = command.DoApprove, tokens
	}
	return d.Live.Do(r.Context(), request)
}

func (d *Dashboard) mergeOrUpdate(r *http.Request, request command.Request) error {
	ctx := httpserver.WithoutTimeout(r.Context())
	mg := &merger.Merger{Store: d.Live.Store, MergePull: d.MergePull}
	if request.Verb == doUpdate {
		_, err := mg.Update(ctx, request.Caller, request.Target)
		return err
	}
	outcomes, err := mg.Merge(ctx, merger.Request{
		Missions: []string{request.Target}, Caller: request.Caller, Reviewed: gitrepo.ID(formField(r, "version")),
	})
	if err != nil {
		return err
	}
	return outcomes[0].Err
}
