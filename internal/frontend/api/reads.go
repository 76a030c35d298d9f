package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"control-mision/internal/base/document"
	"control-mision/internal/core/live"
	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/core/team"
	"control-mision/internal/rules/metrics"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

// The parts that inputs share are exported, as huma reads no other embedded type.

// MissionPath names a mission.
type MissionPath struct {
	ID string `path:"id" doc:"A mission's id, or a prefix that only it has"`
}

// TaskPath names a subtask.
type TaskPath struct {
	MissionPath
	Subtask string `path:"subtask"`
}

func (in TaskPath) target() string { return in.ID + "/" + in.Subtask }

// LimitQuery bounds a list.
type LimitQuery struct {
	Limit int `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

type listInput struct {
	LimitQuery
	States     []string `query:"state" doc:"States, with commas"`
	Priorities []string `query:"priority" doc:"Priorities, with commas"`
	Agent      string   `query:"agent" doc:"An agent or a person who has one of its subtasks"`
	Tags       []string `query:"tag" doc:"Tags that it must all have, with commas"`
	Owner      string   `query:"owner" doc:"Who answers for it"`
	Group      string   `query:"group" doc:"A folder of control-mision/proyectos"`
	Due        string   `query:"due" doc:"A date, or a length of time such as 7d, by which it or an open subtask is due"`
	Text       string   `query:"q" maxLength:"200" doc:"Words that must all be in it, whatever their case and accents"`
	Cursor     string   `query:"cursor" doc:"From the Link header of the page before"`
}

type page[T any] struct {
	Link   string `header:"Link" doc:"The next page, as rel=\"next\""`
	Total  int    `header:"X-Total-Count"`
	Commit string `header:"Mision-Commit" doc:"The commit that was read, from which /events can go on"`
	Body   []T
}

func nextLink(path string, query url.Values) string {
	for key := range query {
		if query.Get(key) == "" {
			query.Del(key)
		}
	}
	return fmt.Sprintf(`<%s%s?%s>; rel="next"`, Prefix, path, query.Encode())
}

// cursor holds a mission's keys of order, so that a page goes on from the same place while missions come and go.
func cursor(m *mission.Mission) string {
	data, _ := json.Marshal(mission.Mission{
		ID: m.ID, Priority: m.Priority, Deadline: m.Deadline, CreatedAt: m.CreatedAt, Status: mission.Status{State: m.State},
	}) // it is plain data
	return base64.RawURLEncoding.EncodeToString(data)
}

func badCursor() error {
	return mission.Refuse("follow the Link header as it is, or start again with no cursor",
		"the cursor is not one of this list")
}

func listMissions(_ context.Context, s *live.Snapshot, in *listInput) (*page[state.Mission], error) {
	q := state.Query{
		States: in.States, Priorities: in.Priorities, Agent: in.Agent, Text: in.Text, Limit: in.Limit,
		Tags: in.Tags, Owner: in.Owner, Group: in.Group, Due: in.Due,
	}
	if in.Cursor != "" {
		data, err := base64.RawURLEncoding.DecodeString(in.Cursor)
		if err != nil {
			return nil, badCursor()
		}
		if err := json.Unmarshal(data, &q.After); err != nil {
			return nil, badCursor()
		}
	}
	found, err := s.Find(q)
	out := &page[state.Mission]{Total: found.Total, Commit: string(s.Head.Commit), Body: found.Missions}
	if found.More {
		out.Link = nextLink("/missions", url.Values{
			"state": {strings.Join(in.States, ",")}, "priority": {strings.Join(in.Priorities, ",")},
			"agent": {in.Agent}, "q": {in.Text},
			"tag": {strings.Join(in.Tags, ",")}, "owner": {in.Owner}, "group": {in.Group}, "due": {in.Due},
			"limit": {strconv.Itoa(in.Limit)}, "cursor": {cursor(found.Missions[in.Limit-1].Mission)},
		})
	}
	return out, err
}

type showInput struct {
	MissionPath
	At          string `query:"at" doc:"A commit or a date"`
	IfNoneMatch string `header:"If-None-Match"`
}

type etagResponse[T any] struct {
	Status int
	ETag   string `header:"ETag" doc:"The mission's version, for If-Match"`
	Body   T
}

// versions reads a list of entity tags. A proxy that compresses makes a tag weak, and it still names the same version.
func versions(header string) (list []string) {
	for tag := range strings.SplitSeq(header, ",") {
		tag = strings.TrimSpace(tag)
		if tag != "" && tag != "*" {
			list = append(list, strings.Trim(strings.TrimPrefix(tag, "W/"), `"`))
		}
	}
	return list
}

func showMission(ctx context.Context, s *live.Snapshot, in *showInput) (_ *etagResponse[state.Detail], err error) {
	out := &etagResponse[state.Detail]{Status: http.StatusOK}
	if in.At != "" {
		out.Body, err = s.ShowAt(ctx, in.ID, in.At)
	} else {
		out.Body, err = s.Show(in.ID)
	}
	if err != nil {
		return nil, err
	}
	version := out.Body.Version()
	out.ETag = strconv.Quote(version)
	if slices.Contains(versions(in.IfNoneMatch), version) {
		out.Status = http.StatusNotModified
	}
	return out, nil
}

func (a *API) addMissionReads() {
	read(a, "list-missions", "/missions", "List the missions, open ones first", listMissions)
	read(a, "show-mission", "/missions/{id}", "Read a mission, now or in the past", showMission)
	get(a, "show-subtask", "/missions/{id}/subtasks/{subtask}",
		"Read a subtask", func(_ context.Context, s *live.Snapshot, in *TaskPath) (*state.Task, error) {
			return s.Task(in.target())
		})
	get(a, "list-subtask-messages", "/missions/{id}/subtasks/{subtask}/messages",
		"List a subtask's conversation, oldest first",
		func(_ context.Context, s *live.Snapshot, in *TaskPath) ([]state.Message, error) {
			return s.Conversation(in.target())
		})
	get(a, "explain-mission", "/missions/{id}/why", "Say what a mission is waiting for",
		func(ctx context.Context, s *live.Snapshot, in *MissionPath) ([]status.Reason, error) {
			it, err := s.Item(in.ID)
			if err != nil {
				return nil, err
			}
			return append([]status.Reason{}, s.Reasons(ctx, it)...), nil
		})
	get(a, "log-mission", "/missions/{id}/log",
		"List what happened to a mission, newest first", func(ctx context.Context, s *live.Snapshot, in *struct {
			MissionPath
			LimitQuery
		}) ([]history.Entry, error) {
			return s.Log(ctx, in.ID, in.Limit)
		})
}

type messagesInput struct {
	LimitQuery
	To      string `query:"to" doc:"The recipient"`
	Mission string `query:"mission"`
	Unread  bool   `query:"unread" doc:"Only those that still ask for something"`
	Cursor  string `query:"cursor" doc:"From the Link header of the page before"`
}

func listMessages(_ context.Context, s *live.Snapshot, in *messagesInput) (*page[state.Message], error) {
	all, err := s.Messages(state.MailFilter{To: in.To, Mission: in.Mission})
	if err != nil {
		return nil, err
	}
	out := &page[state.Message]{Commit: string(s.Head.Commit), Body: []state.Message{}}
	after := in.Cursor == ""
	for _, m := range all {
		if m.Unread || !in.Unread {
			out.Total++
			if after && len(out.Body) < in.Limit {
				out.Body = append(out.Body, m)
			} else if after && out.Link == "" {
				out.Link = nextLink("/messages", url.Values{
					"to": {in.To}, "mission": {in.Mission}, "unread": {strconv.FormatBool(in.Unread)},
					"limit": {strconv.Itoa(in.Limit)}, "cursor": {string(out.Body[in.Limit-1].ID)},
				})
			}
		}
		after = after || string(m.ID) == in.Cursor
	}
	if !after {
		return nil, badCursor()
	}
	return out, nil
}

type agentInput struct {
	Name string `path:"name" doc:"A system name or a display name"`
}

type statusInput struct {
	As    string `header:"Mision-As" maxLength:"100" doc:"Whose work is under \"mine\"; by default, the daemon's user's"`
	Limit int    `query:"limit" default:"100" minimum:"0" maximum:"1000" doc:"The most that each list of missions, subtasks and alerts holds"`
}

func (a *API) statusBody(_ context.Context, s *live.Snapshot, in *statusInput) (*status.Status, error) {
	st := *s.Status
	st.Missions = first(st.Missions, in.Limit)
	st.Alerts = first(st.Alerts, in.Limit)
	st.Groups = first(st.Groups, in.Limit)
	st.DueSoon = first(st.DueSoon, in.Limit)
	st.Mine = s.WorkOf(cmp.Or(in.As, a.As))
	st.Mine.Missions = first(st.Mine.Missions, in.Limit)
	st.Mine.Subtasks = first(st.Mine.Subtasks, in.Limit)
	st.Agents = slices.Clone(st.Agents)
	for i := range st.Agents {
		w := &st.Agents[i]
		w.Working = first(w.Working, in.Limit)
		w.Ready = first(w.Ready, in.Limit)
		w.Pending = first(w.Pending, in.Limit)
	}
	return &st, nil
}

func first[T any](list []T, n int) []T { return list[:min(n, len(list))] }

func (a *API) addWorkspaceReads() {
	get(a, "status", "/status", "Sum up the workspace", a.statusBody)
	read(a, "list-messages", "/messages", "List messages, oldest first", listMessages)
	get(a, "ready", "/ready",
		"List the subtasks that can start, best first", func(_ context.Context, s *live.Snapshot, in *struct {
			LimitQuery
			Agent string `query:"agent"`
		}) ([]*state.Task, error) {
			return s.Ready(in.Agent, in.Limit), nil
		})
	get(a, "log", "/log", "List what happened to every mission, newest first",
		func(ctx context.Context, s *live.Snapshot, in *LimitQuery) ([]history.Entry, error) {
			return s.Log(ctx, "", in.Limit)
		})
	get(a, "list-agents", "/agents",
		"List the agents", func(_ context.Context, s *live.Snapshot, _ *struct{}) ([]state.Profile, error) {
			return s.Profiles(s.Agents.Roster), nil
		})
	get(a, "show-agent", "/agents/{name}",
		"Read an agent's profile", func(_ context.Context, s *live.Snapshot, in *agentInput) (state.Profile, error) {
			if found := s.Agents.Named(in.Name); found != nil {
				return s.Profile(found), nil
			}
			return state.Profile{}, huma.Error404NotFound("there is no agent " + document.Quote(in.Name))
		})
	get(a, "partners", "/partners", "Read the budget, and each partner under it",
		func(_ context.Context, s *live.Snapshot, _ *struct{}) (*team.PartnerStatus, error) {
			return s.Budget, nil
		})
	get(a, "metrics", "/metrics", "Compute resolution times, blocks, load and estimates",
		func(ctx context.Context, s *live.Snapshot, in *struct {
			Since string `query:"since" doc:"A date, or how long ago, as in 7d"`
		}) (*metrics.Metrics, error) {
			return s.Metrics(ctx, in.Since)
		})
}
