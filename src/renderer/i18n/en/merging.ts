export const mergingEn = {
  merge: {
    button: 'Merge…',
    buttonName: 'Merge',
    palette: { land: 'Merge into {{base}}…', update: 'Update from {{base}}…' },
    conflictsWith: 'conflicts with {{names}}',
    status: {
      ahead: '{{ahead}} ahead of {{base}}',
      behind: '{{behind}} behind {{base}}',
      both: '{{ahead}} ahead of {{base}}, {{behind}} behind',
      oldGit: 'Conflict warnings need git 2.38',
    },
    unfinished: 'A merge in this worktree is waiting to be finished or aborted.',
    goOn: 'Go on',

    title: 'Merge {{name}}',
    action: 'Action',
    actions: { land: 'Land', update: 'Update from {{base}}', request: 'Pull request' },
    standing: '{{ahead}} ahead, {{behind}} behind',
    nothing: {
      land: '{{base}} has all of this worktree’s work. There is nothing to land.',
      outside: '{{base}} has all of this worktree’s work outside its submodules.',
      update: 'This worktree has every commit of {{base}}.',
    },
    commits_one: '{{count}} commit',
    commits_other: '{{count}} commits',
    files_one: '{{count}} file changed',
    files_other: '{{count}} files changed',
    uncommitted_one: '{{count}} uncommitted file, which is committed first',
    uncommitted_other: '{{count}} uncommitted files, which are committed first',
    conflictTag: 'conflict',
    conflicts_one:
      '{{count}} file conflicts with {{base}}. You resolve it in this worktree, and can abort at any point.',
    conflicts_other:
      '{{count}} files conflict with {{base}}. You resolve them in this worktree, and can abort at any point.',
    unsaved: 'Your unsaved edits are not included. Save them first if they should be.',
    submodule: {
      edits: 'Uncommitted edits inside a submodule will not land. Commit them in the submodule first:',
      'out-of-step':
        'A submodule is not at the commit that the branch points to, and this will not land. Run git submodule update, or stage it if you mean to change it:',
      unpushed: 'A submodule is at a commit that no remote branch has. Push it before others need it:',
    },
    originals:
      'Uncommitted work in {{folder}} is in the way, but is the same as what lands or unchanged since it was taken along:',
    replaceOriginals_one: 'Replace this file with what lands',
    replaceOriginals_other: 'Replace these {{count}} files with what lands',
    mayRebaseStop: 'It goes commit by commit, so it may stop at conflicts that this preview does not show.',
    base: {
      status: 'Choose a base to merge…',
      choose:
        'This worktree has no base: it was started from a detached HEAD, or its base is gone. Choose the local branch that it lands on.',
      noBranch:
        'This worktree has no base, and there is no other local branch to land on. Make one with git switch -c NAME in the project folder.',
      label: 'Base',
      use: 'Use as base',
    },
    discard: {
      question_one:
        'This file is part of the merge and was changed after it began. Aborting discards those changes too.',
      question_other:
        'These {{count}} files are part of the merge and were changed after it began. Aborting discards those changes too.',
      back: 'Go back',
      confirm: 'Discard and abort',
    },
    abortedKeeping: 'Aborted. The worktree is as it was before, and keeps the later changes to these files:',
    keptMeanwhile: 'The merge was taken out. What was saved meanwhile in these files stays:',
    leftOut_one: '{{count}} file was made during a merge. It is left out unless you include it.',
    leftOut_other: '{{count}} files were made during a merge. They are left out unless you include them.',
    include: 'Include',
    includeFile: 'Include {{path}}',
    obstacle: {
      'submodule-commit':
        'Only {{folder}} has the submodule commit that would land. Push it, or initialise that submodule in the project folder.',
      'session-working': 'A session in this worktree is at work. Wait for it to finish, or stop it.',
      operation:
        'Git is in the middle of a merge, rebase or cherry-pick in {{folder}}. Finish or abort that first.',
      overwrite: 'Work in {{folder}} that is in no commit would be overwritten. Commit or move it first.',
      'nested-repository':
        '{{folder}} is a repository of its own, so its files would not be committed. Ignore it, or make it a submodule.',
    },
    method: 'Method',
    methods: { merge: 'Merge', squash: 'Squash', rebase: 'Rebase' },
    methodHint: {
      merge: 'Keeps every commit as it is.',
      squash: 'Puts all the work on {{base}} as one commit.',
      rebase: 'Replays the worktree’s commits on top of {{base}}.',
    },
    check: 'Check command',
    checkHint: 'Optional. It must pass on the merged files, such as npm test',
    confirm: { land: 'Land on {{base}}', update: 'Update' },
    resolve: 'Resolve conflicts',
    stop: 'Stop',
    step: {
      commit: 'Committing…',
      merge: 'Merging…',
      check: 'Checking the merged files…',
      land: 'Landing…',
      restore: 'Putting the worktree back…',
      push: 'Pushing and opening the pull request…',
    },
    outcome: {
      updated: 'The worktree is up to date with {{base}}.',
      aborted: 'Aborted. The worktree is as it was before.',
      stopped: 'Stopped. Nothing has landed.',
      moved:
        '{{base}} or the worktree changed after the preview, so nothing has landed. This is the new preview.',
      blocked: 'Something has got in the way, so nothing was merged. See above.',
      'commit-failed':
        'The uncommitted work could not be committed. Put right what git reports, then try again.',
      'check-failed': 'The check failed on the merged files. Nothing has landed.',
      'git-failed':
        'Git could not do that, and the worktree is as it was. Put right what it reports, then try again.',
      'disk-full':
        'Nothing was merged: this folder’s disk has too little room. Free some space, then try again.',
      'read-only': 'Nothing was merged: this folder is read-only. Make it writable, then try again.',
      'rebase-differs':
        'A rebase would lose changes that were made in a merge commit. Choose another method.',
      'rebase-overwrites': 'A rebase would overwrite these ignored files on its way. Choose another method.',
      'push-failed': 'The push failed. Put right what git reports, then try again.',
      'gh-failed':
        'The branch is pushed, but gh did not open the pull request. Put right what it reports, then try again.',
    },
    setAside: 'What was taken out is saved. To see it, run git show {{commit}}.',
    landed: '{{name}} has landed on {{base}}.',
    landedNext: 'You can go on working in this worktree, or archive it.',
    archive: 'Archive worktree…',
    interrupted:
      'A merge was cut short here. {{base}} has not changed, but the worktree may hold the merged files.',
    keep: 'Leave as it is',
    putBack: 'Put the worktree back',

    resolveTitle: 'Resolve conflicts in {{name}}',
    conflicted: 'Conflicting files',
    left_one: '{{count}} file is left to resolve. {{base}} stays as it is meanwhile.',
    left_other: '{{count}} files are left to resolve. {{base}} stays as it is meanwhile.',
    noneLeft: 'All conflicts are resolved. Look the files over, then finish.',
    resolved: 'Resolved',
    unresolved: 'Not resolved',
    block: 'Conflict {{place}} of {{count}}',
    accept: 'Accept {{name}}',
    acceptBoth: 'Accept both',
    wholeFile: 'Whole file',
    notText: 'Git cannot merge this file line by line. Choose a version.',
    missing: '{{name}} deleted or moved this file, and {{other}} changed it.',
    useSide: 'Use {{name}}',
    deleteAs: 'Delete, as in {{name}}',
    useDisk: 'Keep as it is now',
    deleted: 'The file is deleted.',
    notShown: 'This file cannot be shown as text.',
    notEditable: 'This file cannot be edited here without damage. Choose a version, or use your own editor.',
    hand: 'Hand to the agent',
    agentTask:
      'Combining {{name}} with {{base}} stopped at conflicts in these files:\n\n{{files}}\n\nIn each conflict the upper lines are from {{upper}} and the lower ones from {{lower}}. Edit the files so that they do what both sides meant, and remove every conflict marker. Do not stage, commit, continue or abort with git: I will review the files and finish the merge.',
    agentWhole: '(no markers: one side deleted it, or it is not text)',
    abort: 'Abort',
    abortHint: 'Puts the worktree back as it was before the merge, and keeps later work in other files',
    finish: { land: 'Finish and go on', update: 'Finish' },

    requestTitle: 'Title',
    requestBody: 'Description',
    pushes: 'Pushes {{branch}} to {{remote}}, and asks to merge it into {{base}} there.',
    openRequest: 'Push and open',
    opened: 'The pull request is open.',
    lacks: {
      gh: 'Pull requests need GitHub’s gh command. Install it from cli.github.com and run gh auth login.',
      remote: 'This repository has no remote to push to. Add one with git remote add origin ADDRESS.',
      branch: 'This worktree is on no branch. Make one with git switch -c NAME.',
    },
  },
}
