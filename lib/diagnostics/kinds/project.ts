/** Warnings about the project file and its output folder. */
export const PROJECT = {
  'accept-unused':
    "An entry of 'accept' matches no warning of this build. Either its cause is gone, and the entry can be deleted, or its rule or object is misspelt, and the warning that it was meant for is still printed.",
  'output-not-listed':
    "The output folder holds a file that opsynth generated, but that is not listed in .opsynth-files and that this build does not write. A merge leaves such a file when the list is taken from one branch and the file comes from the other. It is never updated, and a command such as 'kubectl apply -f dist/' would apply it too. Delete it, or accept the warning if you put it there yourself.",
} as const;
