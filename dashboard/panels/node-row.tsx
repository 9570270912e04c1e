import type { NodeStatus } from '../../shared/contract.ts';
import { oneLine } from '../../shared/lib/text.ts';
import { Tag } from '../parts/badges.tsx';
import { Count } from '../parts/figures.tsx';
import { Row } from '../parts/layout.tsx';
import { sentence } from '../parts/text.ts';
import { pageHref } from '../route.ts';

export const NodeTags = ({ node: { ready, suspect, draining, risk } }: { node: NodeStatus }) => (
  <>
    {suspect && <Tag tone="bad">suspect</Tag>}
    {!ready && <Tag tone="bad">not ready</Tag>}
    {draining ? <Tag tone="warn">takes no new pods</Tag> : risk && !suspect && <Tag tone="warn">at risk</Tag>}
    {ready && !suspect && !risk && <Tag>ready</Tag>}
  </>
);

export const NodeAdvice = ({ node: { name, suspect, draining, evidence, risk } }: { node: NodeStatus }) => (
  <>
    <p>{sentence(evidence ?? risk?.message ?? '')}</p>
    {suspect && !draining && (
      <p>
        To keep new pods off it: <code>kubectl cordon {oneLine(name)}</code>
      </p>
    )}
  </>
);

export const NodeDeaths = ({ node: { name, deaths } }: { node: NodeStatus }) =>
  deaths ? (
    <Count value={deaths} href={pageHref('node', name, { show: 'blamed' })}>
      {deaths === 1 ? 'death counts' : 'deaths count'} against it
    </Count>
  ) : null;

export const NodeRow = ({ node }: { node: NodeStatus }) => (
  <Row
    lead={
      <>
        <a href={pageHref('node', node.name)}>{oneLine(node.name)}</a>
        <NodeTags node={node} />
      </>
    }
    trail={<NodeDeaths node={node} />}
  >
    <NodeAdvice node={node} />
  </Row>
);
