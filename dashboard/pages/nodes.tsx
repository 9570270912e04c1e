import type { NodeStatus } from '../../shared/contract.ts';
import { oneLine, plural } from '../../shared/lib/text.ts';
import { api } from '../api.ts';
import { DeathList } from '../panels/deaths.tsx';
import { DrainPlan } from '../panels/drains.tsx';
import { NodeAdvice, NodeDeaths, NodeRow, NodeTags } from '../panels/node-row.tsx';
import { Ago } from '../parts/ago.tsx';
import { CauseBadge } from '../parts/badges.tsx';
import { Chips } from '../parts/filters.tsx';
import { Columns, Heading, Note, Panel, Row, Rows } from '../parts/layout.tsx';
import { Listed, Loaded } from '../parts/loaded.tsx';
import { type Filters, href } from '../route.ts';

export const NodesPage = ({ filters: { trouble } }: { filters: Filters }) => (
  <>
    <Heading title="Nodes">
      <Chips of={{ trouble: trouble && 'in trouble' }} />
    </Heading>
    <Panel title="Trouble first" aside="last 24h">
      <Listed feed={api.nodes({ trouble })} none="There is none that you may see.">
        {(node) => <NodeRow key={node.name} node={node} />}
      </Listed>
    </Panel>
  </>
);

const Blamed = ({ node: { blamed, successes } }: { node: NodeStatus }) => (
  <Panel title="What counts against it" aside="last 24h">
    <Rows>
      {blamed?.map(({ at, cause }, index) => (
        <Row key={index} lead={<CauseBadge kind={cause} />} trail={<Ago at={at} />} />
      ))}
    </Rows>
    <Note>
      {blamed
        ? `${blamed.length === 0 ? 'Nothing. ' : ''}Only deaths that can be a node's fault count, and each job or outage counts once. ${plural(successes ?? 0, 'job')} succeeded there.`
        : "This token may not see that, since it is of every team's pods."}
    </Note>
  </Panel>
);

export const NodePage = ({ name, show }: { name: string; show: string | undefined }) => (
  <Loaded feed={api.nodes({ name })}>
    {({ items: [node] }) => (
      <>
        <section
          class="panel headline"
          data-tone={node && (node.suspect || !node.ready) ? 'bad' : undefined}
          aria-label="Node"
        >
          <h1>Node {oneLine(name)}</h1>
          {node ? (
            <>
              <p class="lead">
                <NodeTags node={node} />
                <NodeDeaths node={node} />
              </p>
              <NodeAdvice node={node} />
            </>
          ) : (
            <p>It has left the cluster, or has no pod that you may see.</p>
          )}
        </section>
        {node && show === 'blamed' ? (
          <Blamed node={node} />
        ) : (
          <Columns
            left={
              <>
                {node && <DrainPlan node={name} />}
                {node && <Blamed node={node} />}
              </>
            }
            right={
              <Panel title="Jobs that died here" aside={<a href={href('', { node: name })}>See its pods</a>}>
                <DeathList filters={{ node: name, since: '24h' }} size={8} />
              </Panel>
            }
          />
        )}
      </>
    )}
  </Loaded>
);
