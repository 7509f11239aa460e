/** Warnings about the project file and its output folder. */
export const PROJECT = {
  'accept-unused':
    "An entry of 'accept' matches no warning of this build. Either its cause is gone, and the entry can be deleted, or its rule or object is misspelt, and the warning that it was meant for is still printed.",
  'output-folder-dropped':
    "The output folder has split/, ordered/ or relocate/ from an earlier build, and this build would not write it. A GitOps controller may be syncing that folder, or an overlay may list it, so this always stops the build. Set the key of that name under 'outputs', or in the options of writeOutputs: true keeps writing the folder, and false deletes it.",
  'output-not-listed':
    "The output folder holds a file that opsynth generated, but that is not listed in .opsynth-files and that this build does not write. A merge leaves such a file when the list is taken from one branch and the file comes from the other. It is never updated, and a command such as 'kubectl apply -f dist/' would apply it too. Delete it, or accept the warning if you put it there yourself.",
  'output-not-synthesized':
    "The output folder of a cdk8s app holds a file that the app does not write. 'opsynth synth' keeps it, but 'cdk8s synth' empties the folder and would delete it. If it is the manifest of a chart that was removed from the app, delete it. If it is your own, move it out of the folder.",
  'review-side-missing':
    'Of the old and the new version, one has nothing at its path. The path was added or deleted between the two, so every object is reviewed as new or as removed. If the path was only moved, give the review the old path first and the new path second.',
  'review-not-locked':
    "A project file is under review, and its opsynth.lock does not list all of its remote sources. Those are fetched at today's version, which may not be the one that was deployed, so a change of version can go unseen. Run 'opsynth build' and commit the lock, or review the output folders.",
} as const;
