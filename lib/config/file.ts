/** Reads opsynth.yaml. */
import { basename } from 'node:path';
import { OpsynthError } from '../base/errors';
import { statIfThere } from '../base/files';
import { at, type Path } from '../base/json';
import { readText } from '../base/text';
import type { Document } from '../base/validate';
import { locate, parseYaml } from '../base/yaml/read';
import { refuseRepeatedKeys } from '../base/yaml/repeated-keys';
import { checkOptions } from '../operator/options/check-options';
import type { OperatorOptions } from '../operator/options/options';
import { validateProject } from '../operator/options/validate';
import type { PullOptions } from '../registry/options';
import type { SourceSpec } from '../sources/kinds';
import type { OutputOptions } from './output-options';
import type { PlatformConfig } from './platform-options';

export const CONFIG_FILE = 'opsynth.yaml';
export const LOCK_FILE = 'opsynth.lock';
export const CONFIG_VERSION = 'opsynth/v1';

/** The settings of one operator. */
export interface ProjectConfig extends OperatorOptions {
  /**
   * The version of this file's format.
   * @default "opsynth/v1"
   */
  readonly apiVersion?: 'opsynth/v1';
  /**
   * Where the operator is published. Paths are relative to this file.
   * @path
   */
  readonly source: SourceSpec;
  /**
   * How images, charts and URLs are downloaded.
   * @default - over HTTPS, with the credentials of Docker and Helm
   */
  readonly pull?: PullOptions;
  /**
   * The forms to write beside the combined YAML.
   * @default - none
   */
  readonly outputs?: OutputOptions;
}

/** opsynth.yaml: where operators come from, what to change in them, and which forms to write. Give `source` or `operators`. */
export interface ProjectSchema extends Omit<ProjectConfig, 'source'>, PlatformConfig {
  /**
   * Where the operator is published. Paths are relative to this file.
   * @path
   */
  readonly source?: SourceSpec;
}

/** A project file's content, not yet checked. */
interface Parsed {
  readonly value: unknown;
  readonly document: Document;
}

export function readDocument(file: string): Parsed {
  if (!statIfThere(file)) {
    throw new OpsynthError(
      file,
      'there is no such file',
      "make one with 'opsynth init SOURCE', or name another with -c",
    );
  }
  return parseDocument(readText(file), file);
}

export function parseDocument(text: string, file: string): Parsed {
  const [first, second] = parseYaml(text, file);
  if (!first) throw new OpsynthError(file, 'the file is empty', "give at least 'source: PATH'");
  if (second) {
    throw new OpsynthError(
      `${file}:${second.line}`,
      'there is a second document',
      "list several operators under 'operators' in one document",
    );
  }
  refuseRepeatedKeys(first, file);
  const document: Document = {
    placeOf: (path: Path) => `${file}:${locate(text, path).line}`,
    spellingOf: (path: Path) => locate(text, path).spelling,
  };
  const version = at(first.value, 'apiVersion') ?? CONFIG_VERSION;
  if (version !== CONFIG_VERSION) {
    const remedy = String(version).startsWith('opsynth/')
      ? `upgrade opsynth, or write '${CONFIG_VERSION}'`
      : "if this is a manifest, name it under 'source' in an opsynth.yaml";
    throw new OpsynthError(
      document.placeOf(['apiVersion']),
      `this opsynth does not read the format '${String(version)}'`,
      remedy,
    );
  }
  return { value: first.value, document };
}

export function checkConfig(value: unknown, document: Document): ProjectConfig {
  const config = validateProject(value, document) as ProjectConfig;
  checkOptions(config, document);
  return config;
}

/** The project file as opsynth.lock and an output folder name it. */
export function projectNameOf(configFile: string): string | undefined {
  return basename(configFile) === CONFIG_FILE ? undefined : basename(configFile);
}
