// Package compat tests that this checkout keeps two promises to the users of each release in testdata/releases.
// What follows the release's manual keeps working: Go source, specs, flags and JSON fields. And what the release
// stored still opens: work directories, cached results, outputs and commits that were cut short.
//
// A release is built from its archived source, and is the oracle. Its work is not pinned as files, because keys hash
// absolute paths and change times, and a commit's journal names inodes. The tests know nothing of this checkout's
// internal packages, so a change that has to edit them breaks a promise.
//
// The tests only run other programs, so they are left out of a build with the race detector.
package compat
