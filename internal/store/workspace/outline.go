package workspace

import (
	"control-mision/internal/base/parallel"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/codec"
)

// packedSubtasks are a mission's subtasks as the cache has them. Decoded, they are most of a scan's memory, and a list
// of missions only counts them. A mission without them is an outline.
type packedSubtasks struct {
	// encoded is empty once the mission has its subtasks.
	encoded     codec.Encoded[[]mission.Subtask]
	done, total int
}

// packMission encodes an entry's mission, or decodes it as an outline.
func (e *Entry) packMission(p *codec.Codec) {
	outline, packed := new(mission.Mission), e.packed
	if !p.Decoding() {
		*outline = *e.Mission
		outline.Subtasks = nil
		packed.done, packed.total = e.Progress()
		if len(e.Mission.Subtasks) > 0 {
			packed.encoded = codec.Encode(&e.Mission.Subtasks)
		}
	}
	codec.Value(p, outline)
	codec.String(p, &packed.encoded)
	codec.Int(p, &packed.done)
	codec.Int(p, &packed.total)
	if p.Decoding() {
		e.Mission, e.packed = outline, packed
	}
}

// Progress is that of a valid entry's mission, whether or not it is an outline.
func (e *Entry) Progress() (done, total int) {
	if e.packed.encoded == "" {
		return e.Mission.Progress()
	}
	return e.packed.done, e.packed.total
}

// CopyMission overwrites a mission with that of a valid entry, and its subtasks even if it is an outline. It reuses the
// memory of the subtasks that were there, so that a loop over many missions allocates little.
func (e *Entry) CopyMission(to *mission.Mission) {
	clear(to.Subtasks)
	subtasks := to.Subtasks[:0]
	subtasks = append(subtasks, e.Mission.Subtasks...)
	*to = *e.Mission
	to.Subtasks = subtasks
	if e.packed.encoded != "" {
		e.packed.encoded.DecodeInto(&to.Subtasks)
	}
}

// FillOutlines gives the missions of the last scan their subtasks.
func (w *Workspace) FillOutlines() {
	if !w.cache.outlined {
		return
	}
	w.cache.outlined = false
	parallel.For(len(w.cache.entries), func(i int) {
		if e := w.cache.entries[i]; e.packed.encoded != "" {
			e.packed.encoded.DecodeInto(&e.Mission.Subtasks)
			e.packed = packedSubtasks{}
		}
	})
}
