package review

import (
	"context"
	"os"

	"control-mision/internal/base/document"
	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/missionmerge"
	"control-mision/internal/store/gitrepo"
)

// A FileMerge is the outcome of MergeFile.
type FileMerge struct {
	Clean   bool     `json:"clean"`
	Clashes []string `json:"clashes"`
}

// MergeFile is the merge of sync as a git merge driver: it writes the result over ours.
// A true conflict gets git's markers, around only the values that clash.
func MergeFile(
	ctx context.Context,
	caller state.Caller,
	dir, basePath, oursPath, theirsPath string,
) (*FileMerge, error) {
	var data [3][]byte
	var files [3]*mission.File
	calendar := calendarAt(ctx, caller, dir)
	for i, file := range []string{basePath, oursPath, theirsPath} {
		var err error
		data[i], err = os.ReadFile(file)
		if err != nil {
			return nil, mission.Refuse("give the three versions of the file, as git does", "%v", err)
		}
		files[i], _ = mission.Parse("mision", data[i], calendar)
	}
	outcome := &FileMerge{Clashes: []string{}}
	merged, err := outcome.byMeaning(ctx, files[0], files[1], files[2])
	if merged == nil && err == nil {
		merged, outcome.Clean, err = gitrepo.MergeText(ctx, data[0], data[1], data[2])
		if outcome.Clean {
			f, _ := mission.Parse("mision", merged, calendar)
			outcome.Clean = f != nil
		}
	}
	if err != nil || len(merged) == 0 {
		return outcome, err
	}
	return outcome, os.WriteFile(oursPath, merged, 0o666)
}

// byMeaning returns nothing if the versions cannot be merged so.
func (outcome *FileMerge) byMeaning(ctx context.Context, base, ours, theirs *mission.File) ([]byte, error) {
	if ours == nil || theirs == nil {
		return nil, nil
	}
	first, clashes, err := missionmerge.Clones(base, ours, theirs)
	if err != nil {
		return nil, nil //nolint:nilerr // a merge by line is left
	}
	for _, clash := range clashes {
		outcome.Clashes = append(outcome.Clashes, clash.String())
	}
	outcome.Clean = len(clashes) == 0
	if outcome.Clean {
		return first.Data, nil
	}
	// The two sides of the markers differ only where the versions clash.
	sides := [2]*mission.File{}
	for i, side := range []*mission.File{ours, theirs} {
		sides[i], err = first.With(missionmerge.Prefer(first.Mission, side.Mission, clashes))
		if err != nil {
			return nil, nil //nolint:nilerr // as above
		}
	}
	marked, clean, err := gitrepo.MergeText(ctx, nil, sides[0].Data, sides[1].Data)
	if clean { // the clash is in the markdown or an unknown key, which only the lines can show
		return nil, err
	}
	return marked, err
}

func calendarAt(ctx context.Context, caller state.Caller, dir string) document.Calendar {
	if c, err := state.OpenAs(caller, dir); err == nil {
		defer c.Close()
		if s, err := c.Read(ctx); err == nil {
			return s.Config.Calendar
		}
	}
	return document.Calendar{}
}
