package web

import (
	"net/url"
	"slices"
	"strconv"

	"control-mision/internal/rules/mission"
)

// A list that leaves something out says how much, and links to the rest.

// maxListed bounds a list that was asked for whole.
const maxListed = 1000

// URLWith is the page's address with some parameters set, each a name and a value. An empty value removes one.
func (f *frame) URLWith(pairs ...string) string {
	query := f.request.URL.Query()
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
		if pair[1] == "" {
			query.Del(pair[0])
		}
	}
	return (&url.URL{Path: f.request.URL.Path, RawQuery: query.Encode()}).String()
}

// limitOf is how many of a list's items to show. The parameter with the list's name asks for them all.
func (f *frame) limitOf(name string, usual int) int {
	if f.request.URL.Query().Has(name) {
		return maxListed
	}
	return usual
}

func firstOf[T any](f *frame, name string, items []T, usual int) (shown []T, hidden int) {
	n := min(len(items), f.limitOf(name, usual))
	return items[:n], len(items) - n
}

// A moreLink stands for what a list leaves out. It has no address if the list is as long as it gets.
type moreLink struct {
	Hidden int
	Link   string
}

// More is for the list with a name.
func (f *frame) More(name string, hidden int) moreLink {
	if f.request.URL.Query().Has(name) {
		return moreLink{Hidden: hidden}
	}
	return moreLink{hidden, f.URLWith(name, "all")}
}

// A pager says which part of a list a page has. It is zero if the page has all of it.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

func paginate[T any](f *frame, items []T, size int) ([]T, pager) {
	if len(items) <= size {
		return items, pager{}
	}
	number, _ := strconv.Atoi(f.request.URL.Query().Get("page")) // anything else is the first page
	number = min(max(number, 1), (len(items)-1)/size+1)
	p := pager{First: (number-1)*size + 1, Last: min(number*size, len(items)), Total: len(items)}
	if number > 1 {
		p.Previous = f.URLWith("page", strconv.Itoa(number-1))
	}
	if p.Last < p.Total {
		p.Next = f.URLWith("page", strconv.Itoa(number+1))
	}
	return items[p.First-1 : p.Last], p
}

// Link is link, with the page that a subtask is on. It takes "ID" or "ID/SUB".
func (f *frame) Link(target string) string {
	ref := mission.ParseRef(target)
	it, _ := f.Item(string(ref.Mission)) // a link to a mission that is gone is still made
	if ref.Subtask == "" || it == nil || it.Current == nil || len(it.Current.Subtasks) <= subtasksPerPage {
		return link(ref)
	}
	i := slices.IndexFunc(it.Current.Subtasks, func(sub mission.Subtask) bool { return sub.ID == ref.Subtask })
	return link(ref.Mission) + "?page=" + strconv.Itoa(max(i, 0)/subtasksPerPage+1) + "#task-" +
		url.PathEscape(string(ref.Subtask))
}
