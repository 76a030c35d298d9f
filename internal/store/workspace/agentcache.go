package workspace

import (
	"crypto/sha256"
	"maps"
	"os"
	"slices"
	"sync"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/agent"
	"control-mision/internal/store/codec"
)

const agentCacheName = "agents"

// An agentCache holds the parsed agents, since every command and every pass needs them all. It finds one by the hash
// of its file. It is safe for concurrent use.
type agentCache struct {
	mu sync.Mutex
	// byPath is nil until the saved cache is loaded.
	byPath  map[string]cachedAgent
	unsaved bool
}

type cachedAgent struct {
	Path, Hash string
	// Agent is encoded so that each catalog gets a copy of its own.
	Agent    codec.Encoded[agent.Agent]
	Warnings document.Diagnostics
}

// addAgent is Agents.Add through the cache.
func (w *Workspace) addAgent(c *Catalog, file string, data []byte) document.Diagnostics {
	cache := &w.agents
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.byPath == nil {
		w.loadAgents()
	}
	hash := sha256.Sum256(data)
	if known := cache.byPath[file]; known.Hash == string(hash[:]) {
		c.Agents.Roster = append(c.Agents.Roster, known.Agent.Decode())
		return slices.Clone(known.Warnings)
	}
	before := len(c.Agents.Roster)
	problems := Agents.Add(c, file, data)
	if len(c.Agents.Roster) > before {
		cache.byPath[file] = cachedAgent{file, string(hash[:]), codec.Encode(c.Agents.Roster[before]), slices.Clone(problems)}
		cache.unsaved = true
	}
	return problems
}

func (w *Workspace) loadAgents() {
	var saved []cachedAgent
	if err := w.ReadCache(agentCacheName, build(), func(p *codec.Codec) { codec.Value(p, &saved) }); err != nil {
		saved = nil
	}
	w.agents.byPath = make(map[string]cachedAgent, len(saved))
	for _, a := range saved {
		w.agents.byPath[a.Path] = a
	}
}

// saveAgents writes the cache if an agent was parsed. It drops those whose files have gone.
func (w *Workspace) saveAgents() {
	cache := &w.agents
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if !cache.unsaved {
		return
	}
	cache.unsaved = false
	maps.DeleteFunc(cache.byPath, func(file string, _ cachedAgent) bool {
		_, err := os.Lstat(w.Abs(file))
		return err != nil
	})
	saved := slices.Collect(maps.Values(cache.byPath))
	w.WriteCache(agentCacheName, build(), func(p *codec.Codec) { codec.Value(p, &saved) })
}
