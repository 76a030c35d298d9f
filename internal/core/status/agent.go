package status

import (
	"context"
	"slices"

	"control-mision/internal/core/state"
)

// An AgentStatus says whether an agent is busy, and what waits for it.
type AgentStatus struct {
	Workload
	DisplayName string `json:"display_name"`
	// State is "free" or "busy".
	State string `json:"state"`
	// Queue is the number of pending subtasks.
	Queue int `json:"queue"`
}

// OfAgent returns that of the agents with some system names, or of all.
func OfAgent(ctx context.Context, c *state.Store, names ...string) ([]AgentStatus, error) {
	s, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	statuses := []AgentStatus{}
	for _, load := range workloads(s, s.MissionsWhere(func(it *state.Item) bool { return it.Current.State.Open() })) {
		if a := s.Agents.Named(load.Name); a != nil && a.Name == load.Name &&
			(len(names) == 0 || slices.Contains(names, a.Name)) {
			status := AgentStatus{load, a.DisplayName, "free", len(load.Pending)}
			if load.Busy {
				status.State = "busy"
			}
			statuses = append(statuses, status)
		}
	}
	return statuses, nil
}
