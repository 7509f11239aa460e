import { Memo, together, type Outcome, type Task } from '../../lib/sources/task';

/** Asks for one command in each of some rounds, and gives what they printed on stderr. */
function* asking(name: string, rounds: number, ended = []): Task<string[]> {
  const said = [];
  try {
    for (let round = 0; round < rounds; round++) {
      const [outcome] = yield [{ program: `${name}${round}`, args: [], env: {}, output: '' }];
      said.push(outcome.stderr);
    }
    return said;
  } finally {
    ended.push(name);
  }
}

function drive<T>(task: Task<T>) {
  const batches = [];
  let step = task.next([]);
  while (step.done !== true) {
    const programs = step.value.map(({ program }) => program);
    batches.push(programs);
    step = task.next(programs.map((stderr): Outcome => ({ end: 'done', stderr })));
  }
  return { batches: batches.filter(({ length }) => length > 0), result: step.value };
}

test('tasks run their commands in shared batches, and equal ones only once', () => {
  const memo = new Memo();
  const tasks = [memo.shared('a', asking('a', 2)), asking('b', 1), memo.shared('a', asking('twin', 2))];
  expect(drive(together(tasks))).toEqual({
    batches: [['a0', 'b0'], ['a1']],
    result: [['a0', 'a1'], ['b0'], ['a0', 'a1']],
  });
});

test('an error in one task lets the others clean up', () => {
  const ended = [];
  function* failing(): Task<string[]> {
    yield [];
    throw new Error('broken');
  }
  expect(() => drive(together([asking('a', 9, ended), failing()]))).toThrow('broken');
  expect(ended).toEqual(['a']);
});
