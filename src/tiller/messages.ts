import protobuf from 'protobufjs';

// The part of Tiller's protocol that we speak. Only numbers and types travel, and fields left out here are skipped.
const DEFINITIONS = `syntax = "proto3";
message Maintainer { string name = 1; string email = 2; string url = 3; }
message Metadata {
  string name = 1; string home = 2; repeated string sources = 3; string version = 4; string description = 5;
  repeated string keywords = 6; repeated Maintainer maintainers = 7; string engine = 8; string icon = 9;
  string apiVersion = 10; string condition = 11; string tags = 12; string appVersion = 13; bool deprecated = 14;
  string tillerVersion = 15; map<string, string> annotations = 16; string kubeVersion = 17;
}
message File { string name = 1; bytes data = 2; }
message Config { string raw = 1; }
message Chart {
  Metadata metadata = 1; repeated File templates = 2; repeated Chart dependencies = 3; Config values = 4;
  repeated File files = 5;
}

enum Code {
  UNKNOWN = 0; DEPLOYED = 1; DELETED = 2; SUPERSEDED = 3; FAILED = 4; DELETING = 5;
  PENDING_INSTALL = 6; PENDING_UPGRADE = 7; PENDING_ROLLBACK = 8;
}
enum Event {
  NO_EVENT = 0; PRE_INSTALL = 1; POST_INSTALL = 2; PRE_DELETE = 3; POST_DELETE = 4; PRE_UPGRADE = 5; POST_UPGRADE = 6;
  PRE_ROLLBACK = 7; POST_ROLLBACK = 8; RELEASE_TEST_SUCCESS = 9; RELEASE_TEST_FAILURE = 10; CRD_INSTALL = 11;
}
message Time { int64 seconds = 1; int32 nanos = 2; }
message Status { Code code = 1; string notes = 4; }
message Info { Status status = 1; Time lastDeployed = 3; string description = 5; }
message Hook { string manifest = 4; repeated Event events = 5; }
message Release {
  string name = 1; Info info = 2; Chart chart = 3; Config config = 4; string manifest = 5; repeated Hook hooks = 6;
  int32 version = 7; string namespace = 8;
}

message InstallRelease {
  Chart chart = 1; Config values = 2; bool dryRun = 3; string name = 4; bool disableHooks = 5; string namespace = 6;
  bool reuseName = 7; int64 timeout = 8; bool wait = 9;
}
message UpdateRelease {
  string name = 1; Chart chart = 2; Config values = 3; bool dryRun = 4; bool disableHooks = 5; int64 timeout = 7;
  bool resetValues = 8; bool wait = 9; bool cleanupOnFail = 14;
}
message RollbackRelease { string name = 1; bool disableHooks = 3; int32 version = 4; int64 timeout = 6; bool wait = 7; }
message UninstallRelease { string name = 1; bool disableHooks = 2; bool purge = 3; int64 timeout = 4; }
message GetHistory { string name = 1; int32 max = 2; }
message GetReleaseContent { string name = 1; int32 version = 2; }
// Every answer has its releases in field 1, and one message reads as a list of one.
message Answer { repeated Release releases = 1; }`;

export interface Metadata {
  name: string;
  version: string;
  annotations: Record<string, string>;
  [field: string]: unknown;
}

export interface File {
  name: string;
  data: Buffer;
}

export interface Config {
  raw: string;
}

export interface Chart {
  metadata: Metadata;
  templates: File[];
  dependencies: Chart[];
  values: Config | null;
  files: File[];
}

export type Code =
  | 'UNKNOWN'
  | 'DEPLOYED'
  | 'DELETED'
  | 'SUPERSEDED'
  | 'FAILED'
  | 'DELETING'
  | `PENDING_${'INSTALL' | 'UPGRADE' | 'ROLLBACK'}`;

export interface Hook {
  manifest: string;
  events: string[];
}

export interface Release {
  name: string;
  info: {
    status: { code: Code; notes: string };
    lastDeployed: { seconds: number; nanos: number };
    description: string;
  };
  chart: Chart;
  config: Config | null;
  manifest: string;
  hooks: Hook[];
  version: number;
  namespace: string;
}

interface Change {
  name: string;
  disableHooks?: boolean;
  /** In seconds. */
  timeout?: number;
  wait?: boolean;
}

/** `values` is required: without it Tiller ignores the chart's defaults too. */
export type Deployment = Change & { chart: Chart; values: Config; dryRun?: boolean };

export interface Requests {
  InstallRelease: Deployment & { namespace: string; reuseName?: boolean };
  UpdateRelease: Deployment & { resetValues?: boolean; cleanupOnFail?: boolean };
  RollbackRelease: Change & { version: number };
  UninstallRelease: Omit<Change, 'wait'> & { purge?: boolean };
  GetHistory: { name: string; max: number };
  GetReleaseContent: { name: string; version: number };
}

export type Method = keyof Requests;
type Messages = Requests & { Release: Release; Answer: { releases: Release[] } };

export const SERVICE_PATH = '/hapi.services.tiller.ReleaseService/';
export const VERSION_HEADER = 'x-helm-api-client';
/** Tiller's own limit, each way. */
export const MAX_MESSAGE_BYTES = 20 * 1024 * 1024;

const { root } = protobuf.parse(DEFINITIONS);

export function encode<Name extends keyof Messages>(name: Name, message: Messages[Name]): Buffer {
  const type = root.lookupType(name);
  return Buffer.from(type.encode(type.fromObject(message)).finish());
}

/** An absent field reads as its zero value, and an absent message as null. */
export function decode<Name extends keyof Messages>(name: Name, bytes: Buffer): Messages[Name] {
  const type = root.lookupType(name);
  return type.toObject(type.decode(bytes), { defaults: true, enums: String, longs: Number }) as Messages[Name];
}
